"""What Moodle's language packs call a few things, for where content alone cannot tell."""

import re

from autograder.lms.sheet import fold


def _words(text: str) -> tuple[str, ...]:
    return tuple(map(fold, text.split("|")))


PARTICIPANT = _words(
    "Participant|Participante|Partecipante|Teilnehmer/in|Deelnemer|Deltagare|Partaidea|Dalyvis|"
    "Katılımcı|Συμμετέχων|Участник|Учасник|المشارك|参加者|참가자|参与人"
)
STATUS = _words(
    "Status|Estado|Estat|Statut|Stato|Egoera|Būsena|Durum|Κατάσταση|Статус|الحالة|ステータス|상태|状态"
)
DUE_DATE = _words(
    "Due date|Fecha de entrega|Data de venciment|Fälligkeitsdatum|Date limite|Termine consegne|"
    "Uiterste inleverdatum"
)
GROUP = _words(
    "Group|Grupo|Grup|Gruppe|Groupe|Gruppo|Groep|Grupp|Taldea|Grupė|Ομάδα|Группы|Група|المجموعة|"
    "グループ|그룹|小组"
)
GROUPS = _words(
    "Groups|Grupos|Grups|Gruppen|Groupes|Gruppi|Groepen|Grupper|Taldeak|Kurso grupės|Grupuri|"
    "Gruplar|Ομάδες|Группы|Групи|المجموعات|グループ|모둠|小组"
)
FIRST_NAME = _words(
    "First name|Vorname|Prénom|Voornaam|Nombre|Nome|Nom|Prenume|Förnamn|Izena|Vardas|Adı|"
    "Μικρό/Βαπτιστικό όνομα|Имя|Ім'я|الاسم الأول|名|이름"
)
LAST_NAME = _words(
    "Last name|Surname|Nachname|Nom de famille|Achternaam|Apellido(s)|Apelidos|Apelido|Cognoms|"
    "Cognome|Nume de familie|Efternamn|Abizena(k)|Pavardė|Soyadı|Επίθετο|Фамилия|Прізвище|"
    "الاسم الأخير|姓|성"
)
EMAIL = _words(
    "Email address|E-Mail-Adresse|Adresse de courriel|E-mailadres|Dirección de correo|"
    "Enderezo de correo|Adreça electrònica|Indirizzo email|Adresa de e-mail|E-postadress|"
    "Helbide elektronikoa|El. pašto adresas|E-posta adresi|Διεύθυνση ηλε.ταχυδρομείου|"
    "Адрес электронной почты|Електронна пошта|عنوان البريد الإلكتروني|メールアドレス|이메일 주소|"
    "电子邮件地址"
)
USERNAME = _words(
    "Username|Anmeldename|Nom d'utilisateur|Gebruikersnaam|Nombre de usuario|Nome de usuario|"
    "Nom d'usuari|Nome de utilizador|Nume de utilizator|Användarnamn|Erabiltzaile-izena|"
    "Naudotojo vardas|Kullanıcı adı|Όνομα χρήστη|Логин|Ім'я входу|اسم المستخدم|ユーザ名|"
    "사용자 아이디|用户名"
)
ID_NUMBER = _words(
    "ID number|ID-Nummer|Numéro d'identification|Nummer (ID)|Número de ID|Número ID|"
    "Codice identificativo|Número de identificação (ID)|Număr ID|ID zenbakia|ID numeris|"
    "ID numarası|Αναγνωριστικός αριθμός|Индивидуальный номер|Індивідуальний номер|IDナンバ|"
    "id 번호|学号"
)
NO = _words("No|Nein|Non|Nee|Não|Nej|Nei|Ne|Nie|Ei|Nu|Ez|Hayır|Όχι|Нет|Ні|لا|아니오|否")
DEFAULT_GROUP = _words(
    "Default group|Default team|Standard-Gruppe|Groupe par défaut|Standaard groep|"
    "Grupo predeterminado|Grupo predefinido|Grup per defecte|Gruppo di default|Grup implicit|"
    "Grup bawaan|Talde lehenetsia|Numatyta grupė|Varsayılan grup|Προεπιλεγμένη ομάδα|"
    "Группа по умолчанию|Типова група|المجموعة الأساسية|デフォルトグループ|기본 모둠|默认小组"
)
# In place of a group, Moodle may write a sentence that says why the student cannot submit.
_NO_GROUP = re.compile(r".{20,}(?:[.。]|effettuare consegne|ladda upp fil)")


def team(group: str) -> str:
    """The group's name, unless it is Moodle's way to say that there is none."""
    return "" if fold(group) in DEFAULT_GROUP or _NO_GROUP.fullmatch(group) else group


def is_draft(status: str) -> bool:
    """In every language, "Draft (not submitted)" is the one status with brackets."""
    first = status.partition(" - ")[0].rstrip(" -")
    return first.endswith((")", "）")) or fold(first) == "draft"
