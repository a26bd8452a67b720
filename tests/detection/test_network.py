"""Names that are hosts in one place and code or constants in another."""

import pytest

from regogate.privacy.detection import KINDS, Detector
from regogate.privacy.detection.network import rules
from regogate.privacy.detection.page import Page

DETECTOR = Detector(domains=["own.com"])
MARGINS = ["", "+", "-", "src/app.py:12:", "    12\t"]

CODE = """\
    return scm.info
    if cluster.local:
    if (browser.ie && old) {
    const cx = canvas.cx;
    check(visitor.it, "x")
    total = left.top + 4
    <p><%= @board.info %></p>
    <b>{{ account.org }}</b>
    label = f"{team.org} and {shop.net}"
    x = load().plan.info
    layers.net(x)
    y = np.dot(weights@inputs, 2)
    owner = args.org
from asgiref.local import Local
from _acme.provider.cloud import azure
    <debian.org.mockito.version>2.0.9</debian.org.mockito.version>
    <driver.version>21.14.0.0</driver.version>
    <path d="m6.08.234.179.727a7.3 7.3 0 0 0 1 2"/>
import de.acme.internal;
package ch.acme.app
    implementation 'de.acme.app:core:1.0'
    <groupId>de.acme.app</groupId>
    at okhttp3.internal.http.Chain.proceed(Chain.kt:109)
    # the last chance for user overriding
    // runs on behalf of user scripts
    _("User '%(name)s' was linked")
    f"No attribute for user option {key}"
    {% url 'feed' user.get_username queue.slug %}
    "written as DOMAIN\\\\username"
    mvn -Dmaven.repo.local=/tmp -Djava.net.preferIPv4Stack=true
    classpath 'de.acme:compare:1.4.1@jar'
\t"go.acme.com/zap/core"
\tlog "go.acme.com/zap"
\tgo.acme.com/zap v1.27.0 // indirect
module go.acme.com/shop"""

HOSTS = """\
if you can't reach db.internal
for db.internal and others
nc -z db.internal && echo up
* db.internal is down (db.internal)
failover to db01.corp.internal(primary)
upstream = db.internal
  - db.internal
server_name db.internal;
connect("db.internal", 5432)
    return "db.internal"
    ping(x)  # db.internal
url: ${DB:db.internal} ${DB:-db.internal}
{{ target | default('tcp db.internal') }}
web[01:04].db.internal $(ENV).db.internal
09:26:53 retry(db.internal, 3) == db.internal
app->db.internal
helo=<db.internal> <host>db.internal</host>
settings.db.internal"""


def network_values(text):
    """Leave out what is found by its key, which has rules of its own."""
    spans = {hit[:2] for rule in rules(["own.com"]) for hit in rule.find(Page(text))}
    return [each.value for each in DETECTOR.find(text) if each[:2] in spans]


@pytest.mark.parametrize("line", CODE.splitlines())
def test_a_line_of_code_is_left_alone_also_in_a_diff_or_a_listing(line):
    assert {margin: network_values(margin + line) for margin in MARGINS} == {margin: [] for margin in MARGINS}


@pytest.mark.parametrize("line", HOSTS.splitlines())
def test_a_host_beside_what_looks_like_code_is_found(line):
    found = network_values(line)
    assert len(found) == line.count(".internal")
    assert all(each.endswith(".internal") for each in found)


def test_a_name_whose_methods_are_called_is_an_object_except_in_a_setting():
    assert network_values("scm.load()\nitems = [1, scm.info]\n    known = scm.info\n") == []
    assert network_values("db.load()\nupstream: db.internal\n") == ["db.internal"]


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ('import (\n    "fmt"\n    "go.acme.com/zap"\n)', []),
        ('[\n\t"a.acme.com/x",\n\t"b.acme.com/y"\n]', ["a.acme.com", "b.acme.com"]),
        ('import "git.own.com/team/x"', ["git.own.com"]),
        ("api.acme.com/shop v1.2.3 is out", ["api.acme.com"]),
        ("metadata:\n  annotations:\n    acme.com/route: shop.acme.com/x\n", ["shop.acme.com"]),
        ('{"labels": {"acme.com/team": "a"}}', []),
        ("Broken:\n  wiki.acme.com/start: 404\n", ["wiki.acme.com"]),
        ("- apiGroups:\n  - apps\n  - widgets.acme.com\n  names:\n  - shop.acme.com\n", ["shop.acme.com"]),
        ("kind: CustomResourceDefinition\nmetadata:\n  name: tabs.acme.com\nspec:\n  group: acme.com\n", []),
        ("labels:\n{{- if x }}\n  a: b\n  acme.com/a: b\nroutes:\n  shop.acme.com/a: b\n", ["shop.acme.com"]),
        ("finalizers:\n- acme.com/a\nsites:\n- shop.acme.com/a\n", ["shop.acme.com"]),
        ("require (\n\tgo.acme.com v1.2.3\n)", []),
        ("Deployed:\n\tshop.acme.com v1.2.3\n", ["shop.acme.com"]),
        ('import "git.corp.acme.com/a"\nimport "git01.acme.com/a"', ["git.corp.acme.com", "git01.acme.com"]),
        ('<a xmlns="http://erp.acme.com:8080/a">', ["http://erp.acme.com:8080/a"]),
        ("group: acme.com\n", ["acme.com"]),
        ('<a xmlns="http://acme.com/a" xsi:schemaLocation="http://acme.com/a http://acme.com/a.xsd">', []),
        ('<a xmlns="http://own.com/a" schemaLocation="http://acme.com/a">', ["http://own.com/a", "http://acme.com/a"]),
    ],
)
def test_a_domain_is_an_identifier_only_in_its_place(text, hidden):
    assert network_values(text) == hidden


def test_constants_are_reported_apart():
    text = "allow 0.0.0.0/0 and ::/0, fetch http://127.0.0.1:8500/x?token=abc123"
    assert [[each[2:] for each in found] for found in DETECTOR.scan(text)] == [
        [("secret", "abc123")],
        [("cidr", "0.0.0.0/0"), ("cidr", "::/0"), ("url", "http://127.0.0.1:8500/x?token=abc123")],
    ]


def test_a_constant_stays_whole_where_links_may_pass():
    assert DETECTOR.find('xmlns="http://schemas.acme.com/a" http://127.0.0.1/', KINDS - {"url"}) == []


def test_a_password_is_hidden_though_it_looks_like_a_constant():
    assert [each[2:] for each in DETECTOR.find("password=127.0.0.1")] == [("secret", "127.0.0.1")]


def test_markdown_escapes_are_no_part_of_an_address():
    assert network_values(r"first\_name@example.com") == ["first_name@example.com"]
