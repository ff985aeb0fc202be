description: Give etcd's free space back, one member after another, and lift a NOSPACE alarm

lock: local # under that alarm, the API cannot write a Lease

params:
  min_free: {type: int, default: 25, description: "The percent of a member's file that must be free for that to be worth it"}
  force: {type: bool, default: false, description: Defragment every member}
  allow_downtime: {type: bool, default: false, description: Accept that etcd with two members stops while either is defragmented}

states:
  pre-run: {order: first, hook: pre-run}
  post-run: {order: last, hook: post-run}

  members:
    etcd.defragmented: {min_free: "${{ params.min_free }}", force: "${{ params.force }}", allow_downtime: "${{ params.allow_downtime }}"}

  alarm:
    require: [members]
    etcd.disarmed:
