package reference

import (
	"maps"
	"reflect"
	"slices"

	"orchd/cmd/orchd/internal/config"
	"orchd/engine/compile"
	"orchd/engine/document"
	"orchd/engine/inventory"
	"orchd/engine/state"
)

func orchestrationSchema(catalog *state.Catalog) *schema {
	grammar := compile.Keys()
	file, stateBody, step := object(grammar.File), object(grammar.State), object(grammar.Step)
	file.Patterned = map[string]*schema{"^x-": {Description: "Ignored; a home for YAML anchors."}}
	file.refine("params", anyOf(mapOf(structSchema(grammar.Param)), typed("null")))
	file.refine("states", mapOf(anyOf(ref("state"), typed("null"))))
	file.refine("blocks", anyOf(mapOf(anyOf(ref("steps"), oneOrMore(ref("policy")))), typed("null")))
	file.refine("steps", ref("steps"))
	stateBody.refine("steps", ref("steps"))
	stateBody.refine("cleanup", ref("steps"))
	stateBody.refine("recover", ref("steps"))
	stateBody.refine("admit", anyOf(oneOrMore(ref("policy")), typed("null")))

	root := newRoot("An orchd orchestration", anyOf(file, &schema{Type: "array", Items: ref("step")}), true)
	for _, kind := range catalog.Kinds {
		root.Definitions[kind.Name] = structSchema(document.Fields(kind.New())).doc(kind.Doc)
		step.Properties[kind.Name], stateBody.Properties[kind.Name] = ref(kind.Name), ref(kind.Name)
	}
	bare, withArguments := &schema{}, object(nil)
	withArguments.Properties["block"] = step.Properties["block"]
	for _, policy := range catalog.Policies {
		bare.Enum = append(bare.Enum, policy.Name)
		withArguments.Properties[policy.Name] = structSchema(document.Fields(policy.New())).doc(policy.Doc)
	}
	maps.Copy(root.Definitions, map[string]*schema{
		"state": stateBody, "step": step, "steps": anyOf(oneOrMore(ref("step")), typed("null")), "policy": anyOf(bare, withArguments),
	})
	return root
}

func configSchema() *schema {
	file := object(document.Fields(config.Config{}))
	file.refine("defaults", anyOf(mapOf(anyOf(mapOf(oneOrMore(ref("text"))), ref("open"))), ref("open")))
	file.refine("hooks", anyOf(mapOf(&schema{Ref: orchestrationFile + ref("steps").Ref}), typed("null")))
	pillar := object(document.Fields(config.Pillar{}))
	pillar.refine("values", &schema{Ref: "pillar.json"})
	file.refine("pillar", anyOf(pillar, typed("null")))
	return newRoot("The orchd config", anyOf(file, typed("null")), false)
}

// pillarSchema covers the keys that have a meaning, by the arguments that they are passed to. Any other key is free.
func pillarSchema(catalog *state.Catalog) *schema {
	argument := func(owner, name string) *schema {
		entries := slices.Concat(kindEntries(catalog), policyEntries(catalog))
		blank := entries[slices.IndexFunc(entries, func(e entry) bool { return e.name == owner })].blank
		return object(document.Fields(blank.Type())).Properties[name]
	}
	const rollout = "A node that was last updated before this moment needs an update, once it has come."
	group := object(inventory.GroupFields())
	group.refine("spec", ref("spec"))
	group.Properties["target"] = valueSchema(reflect.TypeFor[string](), nil).doc("A matcher. The first group that matches a host has it.")
	group.Properties["batch"].Description = "How many of its hosts are updated at a time, as a count or a percent."
	group.Properties["rollout_after"].Description = rollout
	overlay := anyOf(typed("object"), typed("null"))
	group.Properties["kubelet"] = overlay.doc("Laid over the pillar's kubelet, for this group.")

	file := &schema{Type: "object", Properties: map[string]*schema{
		"spec":          ref("spec"),
		"rollout_after": group.Properties["rollout_after"],
		"groups":        anyOf(mapOf(anyOf(group, typed("null"))), typed("null")).doc("Sets of hosts that are updated alike, by name."),
		"kubeadm":       overlay.doc("Laid over the cluster's ClusterConfiguration by reconfigure."),
		"kubelet":       overlay.doc("Laid over the cluster's KubeletConfiguration by reconfigure."),
		"windows":       argument("windows.open", "windows"),
		"gates":         argument("gates.open", "gates"),
	}}
	root := newRoot("The orchd pillar", anyOf(file, typed("null")), false)
	root.Definitions["spec"] = anyOf(&schema{Type: "object", Properties: map[string]*schema{
		inventory.SpecPackages: argument("pkg.installed", "versions"),
		inventory.SpecFiles:    argument("files.managed", "files"),
	}}, typed("null")).doc("What a node must have. A change here makes it out of date.")
	return root
}
