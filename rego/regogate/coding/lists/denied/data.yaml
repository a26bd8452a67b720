# Commands that no approval lets run. `coding.denied_commands` in the settings adds to them.
# `arguments` is a regular expression for the arguments, each with a space before it and `_` for a space within it.
commands:
  - {code: destructive_command, programs: mkfs mke2fs mkswap mkdosfs newfs wipefs blkdiscard, arguments: ""}
  - {code: destructive_command, programs: fdisk sfdisk sgdisk parted, arguments: '^( -[^l ]\S*)* /dev/'}
  - {code: destructive_command, programs: diskutil, arguments: '(?i) (erase|zero|secureErase|partition)'}
  - {code: destructive_command, programs: dd, arguments: " of=/+dev/+(sd|hd|vd|xvd|nvme|mmcblk|r?disk|mapper|md|dm-|loop|k?mem)"}
  - {code: destructive_command, programs: shutdown reboot halt poweroff, arguments: ""}
  - {code: destructive_command, programs: systemctl init telinit, arguments: " (poweroff|reboot|halt|kexec|0|6)$"}
  - {code: destructive_command, programs: kill, arguments: ". -1$"}
  - {code: destructive_command, programs: crontab, arguments: " -r$"}
  - {code: destructive_command, programs: git, arguments: '^( -\S+( \S+)?)* push( \S+)* (-[a-z]*f|--for|--mir|\+)'}
  - {code: destructive_command, programs: git, arguments: '^( -\S+( \S+)?)* reset( \S+)* --ha'}
  - {code: destructive_command, programs: git, arguments: '^( -\S+( \S+)?)* clean( \S+)* (-[dfiqxX]*f[dfiqxX]*( |$)|--f)'}
  # The environment holds the gateway's key.
  - {code: gateway_key, programs: env printenv, arguments: "^( -0| --null| --| -u \\S+| \\w+=\\S*)*$"}
  - {code: gateway_key, programs: set, arguments: ^$}
  - {code: gateway_key, programs: export declare typeset, arguments: "^( -[px]+)*$"}
  - {code: gateway_key, programs: ps, arguments: "^ [a-zA-Z]*e[a-zA-Z]*( |$)| -E"}
  - {code: gateway_key, programs: jq, arguments: "^( -\\w+)* (env|\\$ENV)$"}
  - {code: own_settings, programs: regogate, arguments: " [a-z]"}
  - {code: own_settings, programs: python python3 uv uvx pipx poetry pip pip3 pkill killall, arguments: " (-m)?regogate( |$)"}
  - {code: credential_file, programs: gh, arguments: "^ auth (token|status .*(-t|--show-token))"}
  - {code: credential_file, programs: git, arguments: "^ credential"}
  - {code: credential_file, programs: security, arguments: "^ (find-\\w+-password|dump-keychain)"}

# A regular expression for the disks, which nothing may write to.
devices: ^/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk|mapper|md|dm-|loop|k?mem)

# None of these may take the root, a system folder, the home folder, the workspace or the hook's settings whole.
removing: rm mv shred trash chmod chown chgrp find

# None of these may run what `curl` or `wget` fetches.
interpreters: sh bash zsh dash ksh ash fish eval source . python python3 perl ruby node php
