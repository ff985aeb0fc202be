description: Steps that refuse a removal, forced or not, which makes no sense

params:
  target: {type: host, required: true}
  replacement: {type: host, default: ""}

let:
  it: ${{ hosts.filter(h, h.name == params.target)[0] }}

steps:
  - name: orchd runs elsewhere
    assert:
      that: ${{ !vars.it.self }}
      message: orchd runs on ${{ params.target }} and will not remove it; run it from another machine
  - name: the target is no other host
    assert:
      that: ${{ vars.it.same_as == '' }}
      message: >-
        ${{ params.target }} leads to the same machine as ${{ vars.it.same_as }}, which would be removed in its place;
        correct or delete its entry in the config${{ vars.it.node ? ', or if its own machine has gone, use `kubectl delete node ' + params.target + '`' : '' }}
  - name: another control plane exists
    assert:
      that: ${{ hosts.exists(h, 'control-plane' in h.roles && h.name != params.target) }}
      message: ${{ params.target }} is the last control plane; first join another with `orchd run join`
  - name: the replacement is another host
    assert:
      that: ${{ params.replacement != params.target }}
      message: ${{ params.target }} cannot replace itself; name a spare, or none
  - name: the target can be replaced
    assert:
      that: ${{ params.replacement == '' || vars.it.node || vars.it.removed_as in ['control-plane', 'worker'] }}
      message: ${{ params.target }} is no Node, and orchd joins only Nodes; use replacement=none, and add an etcd member by hand
