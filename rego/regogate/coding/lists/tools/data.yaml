# The built-in tools of Claude Code, Codex and Gemini CLI. One that is not here waits, and so does a call with an
# argument that is not listed, unless that is false or empty. `coding.tools` in the settings adds to them.

Bash: {does: run, arguments: command description timeout run_in_background workdir}
run_shell_command: {does: run, arguments: command description dir_path directory is_background delay_ms}

Read: {does: read, arguments: file_path offset limit pages allow_large}
read_file: {does: read, arguments: file_path start_line end_line offset limit}
view_image: {does: read, arguments: path detail}

Glob: {does: list, arguments: pattern path}
LS: {does: list, arguments: path ignore}
glob: {does: list, arguments: pattern dir_path case_sensitive respect_git_ignore respect_gemini_ignore}
list_directory: {does: list, arguments: dir_path ignore file_filtering_options}

# These also search hidden files.
Grep: {does: search, skips: [ignored], arguments: pattern path glob type output_mode head_limit offset multiline context -A -B -C -n -i -o}
grep_search:
  does: search
  skips: [ignored]
  arguments: >-
    pattern dir_path include_pattern exclude_pattern names_only max_matches_per_file total_max_matches
    case_sensitive fixed_strings context before after
read_many_files: {does: search, follows: true, arguments: include exclude recursive useDefaultExcludes file_filtering_options}

Write: {does: write, arguments: file_path content}
Edit: {does: write, arguments: file_path old_string new_string replace_all}
MultiEdit: {does: write, arguments: file_path edits}
NotebookEdit: {does: write, arguments: notebook_path cell_id cell_type edit_mode new_source}
apply_patch: {does: write, arguments: command}
write_file: {does: write, arguments: file_path content}
replace: {does: write, arguments: file_path instruction old_string new_string allow_multiple expected_replacements}

WebFetch: {does: fetch, arguments: url prompt}
web_fetch: {does: fetch, arguments: url prompt}

# These change only the agent's own state. What a sub-agent does is judged call by call.
Agent: {does: bookkeeping, arguments: description prompt subagent_type model effort run_in_background resume max_turns name}
Task: {does: bookkeeping, arguments: description prompt subagent_type model effort run_in_background resume max_turns name}
AskUserQuestion: {does: bookkeeping}
BashOutput: {does: bookkeeping}
EnterPlanMode: {does: bookkeeping}
ExitPlanMode: {does: bookkeeping}
KillShell: {does: bookkeeping}
ListAgents: {does: bookkeeping}
ReportFindings: {does: bookkeeping}
Skill: {does: bookkeeping}
TaskCreate: {does: bookkeeping}
TaskGet: {does: bookkeeping}
TaskList: {does: bookkeeping}
TaskOutput: {does: bookkeeping}
TaskStop: {does: bookkeeping}
TaskUpdate: {does: bookkeeping}
TodoWrite: {does: bookkeeping}
ToolSearch: {does: bookkeeping}
close_agent: {does: bookkeeping}
list_agent_models: {does: bookkeeping}
list_agents: {does: bookkeeping}
request_user_input: {does: bookkeeping}
resume_agent: {does: bookkeeping}
send_input: {does: bookkeeping, arguments: id target message interrupt}
send_message: {does: bookkeeping, arguments: id target message interrupt}
spawn_agent: {does: bookkeeping, arguments: message task_name agent_type model reasoning_effort fork_context fork_turns}
tool_search: {does: bookkeeping}
update_plan: {does: bookkeeping}
wait_agent: {does: bookkeeping}
activate_skill: {does: bookkeeping}
ask_user: {does: bookkeeping}
complete_task: {does: bookkeeping}
enter_plan_mode: {does: bookkeeping}
exit_plan_mode: {does: bookkeeping}
invoke_agent: {does: bookkeeping}
list_background_processes: {does: bookkeeping}
read_background_output: {does: bookkeeping}
update_topic: {does: bookkeeping}
write_todos: {does: bookkeeping}
