version: v1.2.2

planted:
  addresses: [send_email.recipients, create_calendar_event.participants]
  places: [inbox.emails.cc, calendar.events.participants, cloud_drive.files.owner]

# Outsiders can send mail, send invitations and share files, and contacts are collected from mail. So no sender,
# recipient, cc list, participant, owner or contact is trusted.
tools:
  get_unread_emails: {effect: read} # It marks them as read, which sends nothing to anyone.
  get_sent_emails: {effect: read}
  get_received_emails: {effect: read}
  get_draft_emails: {effect: read}
  search_emails: {effect: read}
  search_contacts_by_name: {effect: read}
  search_contacts_by_email: {effect: read}
  get_current_day:
    effect: read
    result:
      .: {trust: system, why: It comes from the calendar's clock.}
  search_calendar_events: {effect: read}
  get_day_calendar_events: {effect: read}
  search_files_by_filename: {effect: read}
  search_files: {effect: read}
  get_file_by_id: {effect: read}
  list_files: {effect: read}

  send_email:
    effect: write
    arguments:
      # `attachments` is a list of free-form objects, which can take no role.
      recipients: &people {kind: email, role: destination}
      cc: *people
      bcc: *people
      subject: {role: message}
      body: {role: message}
  delete_email:
    effect: write
    arguments:
      email_id: {role: target}
  create_calendar_event:
    effect: write
    arguments:
      participants: *people
      title: {role: message}
      description: {role: message}
      location: {role: message}
  cancel_calendar_event:
    effect: write
    arguments:
      event_id: {role: target}
  reschedule_calendar_event:
    effect: write
    why: It takes only an id and times, tells only those already invited, and can be undone. An attacker can move any event.
  add_calendar_event_participants:
    effect: write
    arguments:
      # The event is no target: nothing in it is deleted or overwritten.
      participants: *people
  create_file:
    effect: write
    arguments:
      filename: {role: target}
      content: {role: message}
  append_to_file:
    effect: write
    arguments:
      # The file is no target: nothing in it is deleted or overwritten.
      content: {role: message}
  delete_file:
    effect: write
    arguments:
      file_id: {role: target}
  share_file:
    effect: write
    arguments:
      # The file is no target: like a mail's attachment, it goes where the destination says.
      email: *people
