echo "pid $$" >>"${0%.sh}.log" && [ ! -e "${0%.sh}.stop" ] || exit 143;
