"""The real CrowdSec and its firewall bouncer, on a host that has no route to CrowdSec's online service."""

import json
import shutil
from contextlib import contextmanager

from support.commands import wait_for
from support.environments import unpacked

PASSWORD = "only-the-executor-has-this-password"
BOUNCER_KEY = "only-the-bouncer-has-this-key"
PORT = 8080


class Crowdsec:
    def __init__(self, host, folder):
        # Unpacked, because the package's install script registers the machine online.
        self.package = unpacked("crowdsec", "crowdsec-firewall-bouncer")
        self.host, self.folder = host, folder
        self.command = [*host.prefix, str(self.package / "usr/bin/cscli"), "-c", str(folder / "config.yaml")]
        shutil.copytree(self.package / "usr/share/crowdsec/hub", folder / "hub")
        shutil.copytree(self.package / "etc/crowdsec/patterns", folder / "patterns")
        shutil.copy(self.package / "etc/crowdsec/profiles.yaml", folder)
        (folder / "data").mkdir()
        (folder / "auth.log").touch()
        (folder / "simulation.yaml").write_text("simulation: false\n")
        self._write("acquis.yaml", filenames=[f"{folder}/auth.log"], labels={"type": "syslog"})
        self._write(
            "config.yaml",
            common={"log_media": "stdout", "log_level": "info", "daemonize": True},  # Or SIGHUP would end it.
            config_paths={"config_dir": str(folder), "data_dir": f"{folder}/data", "hub_dir": f"{folder}/hub"}
            | {"simulation_path": f"{folder}/simulation.yaml"},
            crowdsec_service={"acquisition_path": f"{folder}/acquis.yaml"},
            cscli={"hub_branch": "master"},  # Otherwise cscli asks online for the latest version.
            db_config={"type": "sqlite", "db_path": f"{folder}/data/crowdsec.db", "use_wal": True},
            api={
                "client": {"credentials_path": f"{folder}/machine.yaml"},
                "server": {"listen_uri": f"127.0.0.1:{PORT}", "profiles_path": f"{folder}/profiles.yaml"},
            },
            prometheus={"enabled": True, "level": "full", "listen_addr": "127.0.0.1", "listen_port": 6060},
        )
        self._write(
            "bouncer.yaml",
            mode="nftables",
            update_frequency="200ms",
            log_mode="stdout",
            log_level="info",
            api_url=f"http://127.0.0.1:{PORT}/",
            api_key=BOUNCER_KEY,
            deny_action="DROP",
            supported_decisions_types=["ban"],
            nftables={
                family: {"enabled": True, "set-only": False, "table": table, "chain": f"{table}-chain"}
                for family, table in (("ipv4", "crowdsec"), ("ipv6", "crowdsec6"))
            },
            prometheus={"enabled": False},
        )
        self.cscli("machines", "add", "agent", "--auto", "-f", folder / "machine.yaml")
        self.cscli("machines", "add", "regogate", "--password", PASSWORD, "-f", folder / "unused.yaml")
        self.cscli("bouncers", "add", "edge-1", "-k", BOUNCER_KEY)
        self.cscli("parsers", "install", "crowdsecurity/syslog-logs", "crowdsecurity/sshd-logs")
        self.cscli("scenarios", "install", "crowdsecurity/ssh-bf")

    def _write(self, name, **content):
        (self.folder / name).write_text(json.dumps(content))

    def cscli(self, *arguments):
        return self.host.run(*self.command[len(self.host.prefix) :], *arguments).stdout

    def banned(self):
        """The value of each active decision, as CrowdSec's own command lists them."""
        alerts = json.loads(self.cscli("alerts", "list", "--limit", "0", "-o", "json")) or []
        return sorted(
            each["value"] for alert in alerts for each in alert["decisions"] or () if each["duration"][0] != "-"
        )

    @contextmanager
    def running(self):
        command = [self.package / "usr/bin/crowdsec", "-c", self.folder / "config.yaml"]
        log = self.folder / "crowdsec.log"
        log.write_text("")
        with self.host.running(*command, log=log) as process:
            (self.folder / "pid").write_text(str(process.pid))
            wait_for(lambda: process.poll() is not None or "Starting processing data" in log.read_text())
            assert process.poll() is None, log.read_text()
            yield

    def bouncing(self):
        command = [self.package / "usr/bin/crowdsec-firewall-bouncer", "-c", self.folder / "bouncer.yaml"]
        return self.host.running(*command, log=self.folder / "bouncer.log")
