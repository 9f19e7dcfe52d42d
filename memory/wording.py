"""What notes say, in the chat's language. A prompt holds these for good, so rewording one breaks every cache once."""

import re
from collections import Counter
from dataclasses import dataclass

from memory.likeness import words

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")  # The system's own would vary with its locale.


@dataclass(frozen=True, slots=True)
class Wording:
    language: str  # Its name in English.
    common_words: str  # They tell it from other languages.
    fence: str
    memory: str
    correction: str
    summary: str
    now: str


WORDINGS = {
    "en": Wording(
        "English",
        "the and you is of to it that my what with was have this are your",
        "Beyond your memories, your card, {user}'s persona and this conversation, you know no personal facts about "
        "{user}. Never make one up: say you don't know. The story is still yours to invent.",
        "Memory",
        "Correction of an earlier memory",
        "The story so far",
        "Now",
    ),
    "zh": Wording(
        "Chinese",
        "",
        "除了你的记忆、角色卡、{user}的人设和本次对话，你不知道{user}的任何个人信息。不要编造，不知道就直说。故事情节仍可自由创作。",
        "记忆",
        "更正先前的记忆",
        "前情提要",
        "现在",
    ),
    "ja": Wording(
        "Japanese",
        "",
        "記憶、キャラクター設定、{user}のペルソナ、この会話にないかぎり、あなたは{user}の個人的な事実を知りません。"
        "作り上げず、知らないと伝えてください。物語は自由に創作してかまいません。",
        "記憶",
        "以前の記憶の訂正",
        "これまでのあらすじ",
        "現在",
    ),
    "ko": Wording(
        "Korean",
        "",
        "기억, 캐릭터 설정, {user}의 페르소나, 이 대화 외에는 {user}의 개인적인 사실을 알지 못합니다. "
        "지어내지 말고 모른다고 말하세요. 이야기는 자유롭게 만들어도 됩니다.",
        "기억",
        "이전 기억의 정정",
        "지금까지의 이야기",
        "현재",
    ),
    "ru": Wording(
        "Russian",
        "и что это ты как он она меня мне тебя был его",
        "Кроме воспоминаний, карточки, персоны и этого разговора, ты не знаешь личных фактов о {user}. "
        "Не выдумывай их: скажи, что не знаешь. Сюжет можно сочинять свободно.",
        "Воспоминание",
        "Поправка к прежнему воспоминанию",
        "Что было раньше",
        "Сейчас",
    ),
    "es": Wording(
        "Spanish",
        "el los las y es una qué por pero con muy estoy tengo cuál del yo",
        "Fuera de tus recuerdos, tu ficha, el perfil de {user} y esta conversación, no conoces datos personales de "
        "{user}. No inventes ninguno: di que no lo sabes. La historia sí puedes inventarla.",
        "Recuerdo",
        "Corrección de un recuerdo anterior",
        "La historia hasta ahora",
        "Ahora",
    ),
    "fr": Wording(
        "French",
        "le les et est je une pas vous dans mon avec pour elle qui suis quel",
        "Hors tes souvenirs, ta fiche, le persona de {user} et cette conversation, tu ne connais aucun fait personnel "
        "sur {user}. N'en invente pas : dis que tu ne sais pas. L'histoire, elle, reste à inventer.",
        "Souvenir",
        "Correction d'un souvenir antérieur",
        "L'histoire jusqu'ici",
        "Maintenant",
    ),
    "de": Wording(
        "German",
        "der das und ist ich nicht ein eine mit mein meine sie wie auf zu bin",
        "Außer deinen Erinnerungen, deiner Karte, der Persona und diesem Gespräch weißt du nichts Persönliches über "
        "{user}. Erfinde nichts dazu, sondern sag, dass du es nicht weißt. Die Geschichte darfst du frei erfinden.",
        "Erinnerung",
        "Korrektur einer früheren Erinnerung",
        "Was bisher geschah",
        "Jetzt",
    ),
    "pt": Wording(
        "Portuguese",
        "não você uma eu com meu minha os em ele ela muito estou tenho qual",
        "Além das suas memórias, da sua ficha, da persona de {user} e desta conversa, você não sabe nada de pessoal "
        "sobre {user}. Não invente: diga que não sabe. A história você pode inventar.",
        "Memória",
        "Correção de uma memória anterior",
        "A história até aqui",
        "Agora",
    ),
    "it": Wording(
        "Italian",
        "che di non sono per mio mia gli della questo ho cosa sei anche nel",
        "Oltre ai tuoi ricordi, alla tua scheda, al profilo di {user} e a questa conversazione, non conosci fatti "
        "personali su {user}. Non inventarne: di' che non lo sai. La storia invece puoi inventarla.",
        "Ricordo",
        "Correzione di un ricordo precedente",
        "La storia finora",
        "Adesso",
    ),
}

_LANGUAGE_OF_WORD = {word: code for code, wording in WORDINGS.items() for word in wording.common_words.split()}
_SCRIPTS = {
    "ja": re.compile("[\u3040-\u30ff]"),
    "ko": re.compile("[\uac00-\ud7af]"),
    "zh": re.compile("[\u3400-\u9fff]"),
}


def script_of(text: str) -> str:
    """The code of the language that the script alone gives away, if there is one."""
    size = len(words(text))
    # Japanese goes first, since it is written with Chinese characters too.
    return next((code for code, script in _SCRIPTS.items() if len(script.findall(text)) > size / 5), "")


def language_of(text: str) -> str:
    """The code of the likeliest language that has a wording, or else English."""
    votes = Counter(_LANGUAGE_OF_WORD[word] for word in words(text) if word in _LANGUAGE_OF_WORD)
    return script_of(text) or max(WORDINGS, key=votes.__getitem__)


def language_hint(text: str) -> str:
    """How an instruction names the text's language. A wrong guess would be obeyed, so it names only a sure one."""
    code = script_of(text)
    return WORDINGS[code].language if code else "the language of the messages"


def wording_for(code: str) -> Wording:
    return WORDINGS.get(code, WORDINGS["en"])


def repeats_fence(text: str) -> bool:
    """Whether it quotes much of any fence. Saying "I don't know" in one's own words is what the fence is for."""
    runs = _runs(text)
    return any(len(fence & runs) >= len(fence) / 3 for fence in _FENCE_RUNS)


def _runs(text: str) -> set[tuple[str, ...]]:
    found = words(text)
    return set(zip(found, found[1:], found[2:], strict=False))


_FENCE_RUNS = [_runs(wording.fence.format(user="")) for wording in WORDINGS.values()]
