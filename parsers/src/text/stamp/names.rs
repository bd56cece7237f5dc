//! The words in a date. A month in a language that is not here leaves the date unknown, and the time still counts.

/// English, German, French, Spanish, Portuguese, Italian, Dutch, Scandinavian, Polish, Turkish and Russian.
const MONTHS: [&str; 12] = [
    "jan january januar jän janv janvier ene enero janeiro gen gennaio januari sty oca янв января",
    "feb february februar fév févr février febrero fev fevereiro febbraio februari lut şub фев февраля",
    "mar march mär märz mrz mars marzo março mrt maart мар марта",
    "apr april avr avril abr abril aprile kwi nis апр апреля",
    "may mai mayo maio mag maggio mei maj мая май",
    "jun june juni juin junio junho giu giugno cze haz июн июня",
    "jul july juli juil juillet julio julho lug luglio lip tem июл июля",
    "aug august août aoû ago agosto augustus augusti sie ağu авг августа",
    "sep sept september septembre septiembre set setembro settembre wrz eyl сен сентября",
    "oct october okt oktober octobre octubre out outubro ott ottobre paź eki окт октября",
    "nov november novembre noviembre novembro lis kas ноя ноября",
    "dec december dez dezember déc décembre dic diciembre dezembro dicembre des gru ara дек декабря",
];

/// Minutes east of UTC. Names that several zones share, such as IST and BST, are left out and so read as UTC. CST is
/// one of them, and CDT stays out with it, so that the two never differ by the wrong amount.
const ZONES: [(&str, i64); 13] = [
    ("Z UTC GMT WET", 0),
    ("CET MEZ WEST WAT", 60),
    ("CEST MESZ EET SAST CAT", 120),
    ("EEST MSK EAT", 180),
    ("WIB ICT", 420),
    ("HKT SGT AWST", 480),
    ("JST KST", 540),
    ("AEST", 600),
    ("AEDT", 660),
    ("EDT", -240),
    ("EST", -300),
    ("PDT", -420),
    ("PST", -480),
];

fn is_among(word: &str, names: &str) -> bool {
    names.split(' ').any(|name| name == word)
}

pub fn month(word: &str) -> Option<u32> {
    let word = word.to_lowercase();
    MONTHS.iter().position(|names| is_among(&word, names)).map(|index| index as u32 + 1)
}

pub fn weekday(word: &str) -> Option<()> {
    ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"].iter().any(|day| word.starts_with(day)).then_some(())
}

pub fn is_afternoon(word: &str) -> Option<bool> {
    let afternoon = is_among(word, "PM pm 下午 午後 오후");
    (afternoon || is_among(word, "AM am 上午 午前 오전")).then_some(afternoon)
}

pub fn zone_offset_s(word: &str) -> Option<i64> {
    ZONES.iter().find(|(names, _)| is_among(word, names)).map(|(_, minutes)| minutes * 60)
}
