# METADATA
# description: |
#   Finds rules that compile, but would not stop what their author meant them to stop.
#   The input maps each file's name to its text.
package lint

modules[file] := rego.parse_module(file, source) if some file, source in input

policies[file] := module if {
	some file, module in modules
	module.package.path[1].value == "regogate"
	module.package.path[2].value == "policy"
}

errors contains message if {
	some file, module in policies
	count(module.package.path) != 4
	message := sprintf("%s: this package would never be consulted; name it regogate.policy.NAME, with one part after `policy`", [file])
}

errors contains message if {
	some file, module in modules
	not policies[file]
	some rule in module.rules
	rule.head.ref[0].value in {"deny", "hold", "limit"}
	message := sprintf("%s: its `%s` rules would never be consulted; name the package regogate.policy.NAME", [file, rule.head.ref[0].value])
}

errors contains message if {
	some file, module in policies
	some rule in module.rules
	rule.head.key
	name := rule.head.ref[0].value
	meant := {"allows": "allow", "denies": "deny", "denied": "deny", "holds": "hold", "held": "hold", "limits": "limit"}[name]
	message := sprintf("%s: `%s` would never be consulted; write `%s contains`", [file, name, meant])
}

# OPA looks up the arguments of `not f(input.x)` outside the `not`. If one is missing, the rule does not fire.
warnings contains message if {
	some file, module in policies
	some rule in module.rules
	rule.head.ref[0].value in {"deny", "hold"}
	some expression in rule.body
	expression.negated
	is_array(expression.terms)
	not expression.terms[0].value[0].value in {"eq", "equal"}
	some argument in array.slice(expression.terms, 1, count(expression.terms))
	argument.type in {"ref", "call"}
	message := sprintf("%s: a `%s` rule negates a call on a field, so it does not fire when the field is missing; name the safe condition and negate that", [file, rule.head.ref[0].value])
}
