description: Steps that refuse a host which cannot join in a role

params:
  spare: {type: host, required: true}
  role: {type: string, required: true}

let:
  it: ${{ hosts.filter(h, h.name == params.spare)[0] }}

steps:
  - name: it is a spare
    assert:
      that: ${{ !vars.it.node && size(vars.it.roles) == 0 }}
      message: "${{ params.spare }} is no spare: it is ${{ vars.it.node ? 'a Node' : 'an etcd member' }} already"
  - name: the spare answers
    assert:
      that: ${{ vars.it.up && vars.it.login_error == '' }}
      message: "the spare ${{ params.spare }} ${{ vars.it.up ? 'refuses commands: ' + vars.it.login_error : 'is down: ' + vars.it.down }}"
  - name: the spare may have the role
    assert:
      that: ${{ size(vars.it.may_become) == 0 || params.role in vars.it.may_become }}
      message: the config declares ${{ params.spare }} for ${{ vars.it.may_become.join(' and ') }}, not for ${{ params.role }}
