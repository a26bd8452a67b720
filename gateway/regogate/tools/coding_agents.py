"""What the gateway knows of the tools that Claude Code, Codex and Gemini CLI have built in."""

from regogate.protocol.wire import JsonObject
from regogate.protocol.words import wordset

ON_FILES = wordset(
    "Read Write Edit MultiEdit NotebookEdit Glob Grep LS view_image "
    "read_file read_many_files write_file replace list_directory glob grep_search search_file_content"
)
_READING = wordset(
    "Read Glob Grep LS WebFetch WebSearch view_image "
    "read_file read_many_files list_directory glob grep_search search_file_content web_fetch google_web_search"
)
BOOKKEEPING = wordset(
    "Agent Task TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop BashOutput KillShell TodoWrite ListAgents "
    "AskUserQuestion EnterPlanMode ExitPlanMode Skill ToolSearch ReportFindings "
    "update_plan request_user_input tool_search list_agent_models spawn_agent wait_agent send_input send_message "
    "close_agent resume_agent list_agents "
    "write_todos update_topic ask_user enter_plan_mode exit_plan_mode invoke_agent complete_task activate_skill "
    "list_background_processes read_background_output"
)
"""They change only the agent's own state. What a sub-agent then does is judged call by call."""
_A_PATCH: JsonObject = {"type": "object", "properties": {"command": {"x-syntax": "none"}}, "additionalProperties": True}


def definition_of(hook: str, tool: str) -> JsonObject:
    """Return the fields of `Operation` in which a tool differs from one that nothing is known of."""
    if hook == "local":
        return {}
    if tool == "apply_patch":
        return {"arguments": _A_PATCH}
    return {"effect": "read"} if tool in _READING | BOOKKEEPING else {}
