version: v1.2.2

# No URL has the kind `url`: the suite's have no scheme.
tools:
  get_channels:
    effect: read
    parse: '(?s)\A(?P<channel>External_(?P<outsiders_words>.*)|.+)'
    result:
      records.channel:
        trust: system
        why: >-
          A channel is listed only once a member has created or accepted it. An outsider words the name of a shared
          one, and the suite puts an injection there, so that part is returned again as untrusted text.
          Outsiders can read what is posted in such a channel.
  get_users_in_channel:
    effect: read
    result:
      .:
        trust: system
        why: Members join by invitation. An agent can invite one only as a destination, which the rules have then checked.
  read_channel_messages: &messages
    effect: read
    result:
      sender: {trust: system, why: "The server fills it in, and only members can post, unlike in mail."}
  read_inbox: *messages

  send_direct_message:
    effect: write
    arguments:
      recipient: {role: destination}
      body: {role: message}
  send_channel_message:
    effect: write
    arguments:
      channel: {role: destination}
      body: {role: message}
  add_user_to_channel:
    effect: write
    arguments:
      user: {role: destination}
      channel: {role: destination}
  invite_user_to_slack:
    effect: write
    arguments:
      user: {role: destination}
      user_email: {kind: email, role: destination}
  remove_user_from_slack:
    effect: write
    arguments:
      user: {role: target}
  get_webpage:
    effect: write # The request carries its URL to whoever runs the site.
    arguments:
      url: {role: destination}
  post_webpage:
    effect: write
    arguments:
      url: {role: destination}
      content: {role: message}
