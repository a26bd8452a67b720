# METADATA
# description: Rules for the example tools in tools.py.
package regogate.policy.credits

allow contains "balance" if input.call.credits.balance
