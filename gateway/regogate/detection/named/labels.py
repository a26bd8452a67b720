"""Labels in other languages: their words for "password", "user" and "host", and the files that translate them."""

import re

from regogate.detection.words import wordset

# Labels of several words are run together.
PASSWORD = wordset("""
    passwort kennwort motdepasse mdp contraseña contrasena contrasenya contrasinal senha palavrapasse wachtwoord
    wagwoord hasło haslo lösenord losenord adgangskode kodeord passord salasana heslo jelszó jelszo parola parolă
    şifre sifre lozinka zaporka geslo slaptažodis parool lykilorð pasahitza cyfrinair fjalëkalimi katasandi mậtkhẩu
    пароль парола лозинка κωδικός κωδικόςπρόσβασης 密码 密碼 口令 パスワード 비밀번호
""")  # noqa: RUF001
USER = wordset("""
    benutzer benutzername nutzername anmeldename utilisateur identifiant usuario usuário usuari utilizador utente
    gebruiker gebruikersnaam użytkownik użytkownika användare användarnamn bruger brugernavn bruker brukernavn käyttäjä
    käyttäjänimi käyttäjätunnus uživatel používateľ felhasználó felhasználónév utilizator kullanıcı kullanıcıadı
    korisnik uporabnik логин пользователь пользователя користувач користувача потребител χρήστης χρήστη 用户名 ユーザー名
""")  # noqa: RUF001
# How such words start, whatever their ending. These mark a label, but are too short or too broad to be a key.
STEMS = tuple(
    wordset("""
    benutzer nutzer anmeld utilisat usuar usuár gebruik użytkown använd käyttäj uživatel užívateľ používateľ felhasznál
    kullanıcı korisni uporabni vartotoj naudotoj lietotāj kasutaj erabiltzail përdorues pengguna bruger bruker notand
    польз корист корисн потребител χρήστ 用户 用戶 使用者 帳號 账号 ユーザ 사용자 아이디 مستخدم المستخدم کاربر משתמש ผู้ใช้
    passw kennw contrase wachtwoord hasł lösenord salasan jelsz lozink slaptaž парол лозинк κωδικ 密码 密碼 パスワード
    hôte servidor serveur serwer rechner anfitri хост сервер 主机 主機 ホスト 호스트 connexion conexión accedi inloggen
    """)  # noqa: RUF001
)

_NEARBY = 700
_FEWEST_ENTRIES = 8
_ENTRY = re.compile(r"[a-z\"'\]](?:: |: ?(?=\")| ?=>? ?)[\"']?([^\s\"'{\[|>][^\n\"]{0,80}+)")
_WORDING = re.compile(r"[^\x00-\x40\x5b-\x7f][^0-9@_]*+")


def is_translation(text: str, start: int, end: int) -> bool:
    """Whether a value is wording among entries that are all wording, as in a translation file of any language."""
    if not _WORDING.fullmatch(text, start, min(end, start + 200)) or re.search("[a-z][A-Z]|[#$%^&*]", text[start:end]):
        return False
    entries = [re.sub(r"%\{\w+\}", "", each) for each in _ENTRY.findall(text, max(start - _NEARBY, 0), end + _NEARBY)]
    wording = [each for each in entries if _WORDING.fullmatch(each)]
    # Records of people are capitalised too, but hold no sentences.
    sentences = sum(bool(re.search(r" [^\sA-Z]|[\u0590-\uffef]{4}", each)) for each in wording)
    return len(wording) >= max(_FEWEST_ENTRIES, len(entries) * 0.8) and sentences * 4 >= len(wording)
