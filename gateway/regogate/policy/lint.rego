# METADATA
# description: |
#   Describes each module for lint.py, which finds the lines. The input maps each file's name to its text.
package lint

modules[file] := {
	"package": [part.value | some part in array.slice(module.package.path, 1, count(module.package.path))],
	"rules": [described(rule) | some rule in object.get(module, "rules", [])],
} if {
	some file, source in input
	module := rego.parse_module(file, source)
}

described(rule) := {
	"name": rule.head.ref[0].value,
	"is_set": object.get(rule.head, "value", null) == null,
	"negates_a_call": count([true | some expression in rule.body; negates_a_call(expression)]) > 0,
}

# OPA looks up the arguments of `not f(input.x)` outside the `not`. If one is missing, the rule does not fire.
negates_a_call(expression) if {
	expression.negated
	is_array(expression.terms)
	not expression.terms[0].value[0].value in {"eq", "equal"}
	some argument in array.slice(expression.terms, 1, count(expression.terms))
	argument.type in {"ref", "call"}
}
