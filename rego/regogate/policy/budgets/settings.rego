package regogate.policy.budgets

import data.regogate.check

miswritten contains "budgets must map names to budgets, as in `shopping: {max: 5000, tools: {shop_buy: 100}}`" if {
	not type_name(data.regogate.settings.budgets) in {"object", "null"}
}

miswritten contains sprintf("budgets.%s must have `max` and `tools`", [name]) if {
	some name, budget in _given
	not is_object(budget)
}

miswritten contains sprintf("budgets.%s has no setting `%s`; it has max, tools, window_seconds", [name, key]) if {
	some name, budget in _budgets
	some key in (object.keys(budget) - {"max", "tools", "window_seconds"})
}

miswritten contains sprintf("budgets.%s.max must be a whole number from 0 to 10^15, such as cents", [name]) if {
	some name, budget in _budgets
	most := object.get(budget, "max", null)
	not _is_whole(most, 0, _most)
}

miswritten contains sprintf("budgets.%s.window_seconds must be a whole number from 1 to ten years", [name]) if {
	some name, budget in _budgets
	seconds := budget.window_seconds
	not _is_whole(seconds, 1, 316224000)
}

miswritten contains sprintf("budgets.%s.tools must map tools to costs, as in `shop_buy: 100`", [name]) if {
	some name, budget in _budgets
	not _lists_tools(budget)
}

miswritten contains sprintf("budgets.%s.tools: `%s` is not one tool's whole name", [name, tool]) if {
	some name, budget in _budgets
	is_object(budget.tools)
	some tool, _ in budget.tools
	not regex.match(`^([\w-]{1,64}|(local|claude-code|codex|gemini)\.[\w.:-]{1,128})$`, tool)
}

miswritten contains sprintf("budgets.%s.tools.%s %s", [name, tool, _forms_of_cost]) if {
	some name, budget in _budgets
	is_object(budget.tools)
	some tool, entry in budget.tools
	not _is_a_cost(entry)
}

_forms_of_cost := concat(" ", [
	"must be a number of at least 0, a path such as `facts.item.price` or `arguments.amount` that leads through no list,",
	"or `cost` with such a path as `quantity`",
])

# The largest amount of a limit.
_most := 1000000000000000

default _given := {}

_given := data.regogate.settings.budgets if is_object(data.regogate.settings.budgets)

_budgets[name] := budget if {
	some name, budget in _given
	is_object(budget)
}

_is_whole(value, least, most) if {
	check.between(value, least, most)
	value == floor(value)
}

_lists_tools(budget) if {
	is_object(budget.tools)
	count(budget.tools) > 0
}

_is_a_cost(entry) if _is_a_factor(entry)

_is_a_cost(entry) if {
	is_object(entry)
	object.keys(entry) - {"cost", "quantity"} == set()
	_is_a_factor(entry.cost)
	quantity := object.get(entry, "quantity", 1)
	_is_a_factor(quantity)
	quantity != 0
}

_is_a_factor(value) if check.at_most(0, value)

_is_a_factor(value) if {
	is_string(value)
	regex.match(`^(facts|arguments)(\.[^.\s*\[\]]+)+$`, value)
	not regex.match(`\.[0-9]+(\.|$)`, value)
}
