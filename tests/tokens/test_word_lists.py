"""Word lists as people export them work, or are refused with the reason."""

import pytest

from regogate.config.tokens import TokensConfig
from regogate.privacy.vault.scanner import Scanner
from regogate.protocol.errors import SetupError


def mask_with(tmp_path, content, kind="person", name="staff.csv"):
    (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Scanner(TokensConfig(word_files={kind: path})).mask


@pytest.mark.parametrize(
    "content",
    [
        "Ann Lee\nJosé de la Cruz\n",
        "Lee, Ann\r\nde la Cruz, José\r\n",
        "Lee,Ann\nCruz, José de la\n",
        '\ufeffName\n"Lee, Ann"\n"de la Cruz, José"\n',
        "Name\nLee, Ann\nde la Cruz, José\n",
        "1. Dr. Ann M. Lee, PhD\n2. José de la Cruz (Sales)\n",
        "Ann Lee <ann@example.com>\n- José de la Cruz - Sales\n",
        "Ann Lee,,\nJosé de la Cruz,,\n,,\n",
        "id,Full Name,Team\n1,Ann Lee,Sales\n2,José de la Cruz,\n",
        'Staff list;;\nsep=;\nNo.;Employee Name;Team\n1;"Lee, Ann";Sales\n\n2;de la Cruz, José;Sales\n',
        "Team\tlast_name\tfirstName\nSales\tLee\tAnn\nSales\tde la Cruz\tJosé\n",
        "Name,Vorname,Team\nLee,Ann,Sales\nde la Cruz,José,Sales\n",
        "First Name [Required],Last Name [Required]\nAnn,Lee\nJosé,de la Cruz\n",
        "user.id,user.firstName,user.lastName\n1,Ann,Lee\n2,José,de la Cruz\n",
        'Employee #,"Last name, First name"\n1,"Lee, Ann"\n2,"de la Cruz, José"\n',
        "Employees,,\nNo.,Name,Team\n1,Ann Lee,Sales\n2,José de la Cruz,Sales\n",
        "Ann Lee, Sales\nJosé de la Cruz jc@example.com\nLee, Ann\nLast, Gary\n",
        "| Name | Team |\n|---|---|\n| Ann Lee | Sales |\n| José de la Cruz | Sales |\n",
    ],
)
def test_a_staff_list_hides_its_names_and_nothing_else(tmp_path, content):
    mask = mask_with(tmp_path, content)
    assert mask("ann lee and lee, ann and jose de la cruz") == "[person] and [person] and [person]"
    assert mask(prose := "the name of the sales team, in full, is on the staff list") == prose


def test_a_table_gives_the_column_that_is_named_for_the_kind(tmp_path):
    table = "Name,Hostname,Project\nAnn,larch,Blue Heron\n"
    masks = [mask_with(tmp_path, table, kind) for kind in ("host", "project", "team")]
    assert [mask("ann larch blue heron") for mask in masks] == [
        "ann [host] blue heron",
        "ann larch [project]",
        "[team] larch blue heron",
    ]


def test_a_directory_gives_accounts_as_addresses(tmp_path):
    mask = mask_with(tmp_path, "displayName,userPrincipalName\nAnn Lee,alee@example.com\n", "user")
    assert mask("ask alee") == "ask [user]"


@pytest.mark.parametrize(
    ("kind", "entry"),
    [
        ("customer", "Oak, Ash, and Elm"),
        ("project", "A|B Test"),
        ("club", "1. FC Ulm"),
        ("person", "Van Dyke, Mary Jo"),
    ],
)
def test_a_line_of_a_plain_list_is_hidden_whole(tmp_path, kind, entry):
    assert mask_with(tmp_path, entry, kind, "list.txt")(entry.lower()) == f"[{kind}]"


def test_an_entry_may_hold_commas(tmp_path):
    mask = mask_with(tmp_path, 'Acme, Inc.\n"Oak, Ash, and Elm"\n', "customer")
    assert mask("acme inc and oak, ash, and elm") == "[customer] and [customer]"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (" \n", "is empty"),
        ("Name,Team\n", "is empty"),
        ("Ann Lee,Sales\nBo Stone,Support\n", "no header says which column"),
        ("Employee,Team\nE17,Sales\n", "gives `E17` as a name"),
        ("Worker ID,Manager\n17,Bo Stone\n", "no header says which column"),
        ("Wer;Wo\nAnn Lee;Sales\n", "no header says which column"),
        ("Ann Lee, Bo Stone, Cy Hart\n", "one entry on each line"),
        ('["Ann Lee", "Bo Stone"]', "one entry on each line"),
        ("BEGIN:VCARD\nFN:Ann Lee\nEND:VCARD\n", "one entry on each line"),
        ("Name,Team\nLee, Ann,Sales\n", "put quotes around"),
        ('Name,Team\n"Ann Lee,Sales\nBo Stone,Sales\n', "quote"),
        ("José\n".encode("cp1252"), "not UTF-8"),
        ("Ann Lee\n".encode("utf-16-le"), "not UTF-8"),
    ],
)
def test_a_list_that_would_hide_nothing_is_refused(tmp_path, content, reason):
    with pytest.raises(SetupError, match=rf"tokens\.word_files\.person: .*staff\.csv .*{reason}"):
        mask_with(tmp_path, content)
