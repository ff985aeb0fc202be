# Runs $orchd_script with pipes for its output. Opening /dev/stdout or /dev/stderr would empty
# a plain file. A background child may hold the pipes, so their end is awaited only briefly.
orchd_job=${0%.sh}
{
	{
		{
			(eval "$orchd_script") <"$orchd_job.in"
			echo "$?" >"$orchd_job.exit"
		} | cat >>"$orchd_job.out"
	} 2>&1 | cat >>"$orchd_job.err"
	echo >"$orchd_job.drained"
} &
until [ -s "$orchd_job.exit" ] || [ -e "$orchd_job.drained" ]; do sleep 0.05 || sleep 1; done
for orchd_try in 1 2 3 4 5 6 7 8 9 10; do
	[ -e "$orchd_job.drained" ] || sleep 0.05 || sleep 1
done
read -r orchd_status <"$orchd_job.exit"
exit "${orchd_status:-1}"
