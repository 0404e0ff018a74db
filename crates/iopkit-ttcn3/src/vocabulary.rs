//! Strings as numbers. The keywords have the same numbers in every vocabulary, so that code can match on them.

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock};

use hashbrown::{DefaultHashBuilder, HashTable};

/// About what real suites have.
const BYTES_PER_NEW_WORD: usize = 200;
const MOST_RESERVED: usize = 1 << 20;

/// A string in a [`Vocabulary`]. The numbers depend on the order in which threads parse, so names have no order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Name(u32);

/// The [`Name`] of a keyword, as a value or a pattern: `word!("alt" | "interleave")`.
macro_rules! word {
    ($($text:literal)|+) => {
        $($crate::vocabulary::Keyword::<{ $crate::vocabulary::keyword_number($text) }>::NAME)|+
    };
}
pub(crate) use word;

pub(crate) struct Keyword<const NUMBER: u32>;

impl<const NUMBER: u32> Keyword<NUMBER> {
    pub const NAME: Name = Name(NUMBER);
}

/// Every string that the parser or the extractor looks for or makes.
#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "", "!", "!=", "#", "##", "$", "%", "&", "'", "(", ")", "*", "+", ",", "-", "->", ".", "..", "...", "/",
    "0", "1", ":", ":=", ";", "<", "<<", "<=", "<@", "=", "==", "=>", ">", ">=", ">>", "?", "@", "@>", "[",
    "\"", "\\", "]", "^", "_", "`", "{", "|", "}", "~", "@catch", "@decoded", "@deterministic", "@dynamic",
    "@fuzzy", "@index", "@lazy", "@nocase", "@nodefault", "@try", "@update", "__BFILE__", "__FILE__",
    "__LINE__", "__MODULE__", "__SCOPE__", "__TESTCASE__", "__VA_ARGS__", "action", "activate", "alive",
    "all", "all component", "all from", "all port", "all timer", "alt", "altstep", "and", "and4b", "any",
    "any component", "any from", "any port", "any timer", "AnyValue", "AnyValueOrNone", "apply",
    "argument after", "array", "bitstring", "boolean", "break", "call", "case", "catch", "char", "charstring",
    "check", "checkstate", "class", "clear", "complement", "component", "conjunct", "connect", "const",
    "continue", "control", "create", "deactivate", "decmatch", "decode_base64", "define", "defined",
    "derefers", "disconnect", "do", "done", "duration", "dynamic error", "elif", "else", "encode",
    "encode_base64", "end", "endif", "enum2int", "enumerated", "erroneous", "error", "except", "exception",
    "execute", "extends", "external", "fail", "false", "finally", "float", "float2int", "for", "friend",
    "from", "function", "get_stringencoding", "getcall", "getreply", "getverdict", "goto", "group", "halt",
    "hexstring", "hostid", "if", "ifdef", "ifndef", "ifpresent", "implies", "import", "in", "include",
    "inconc", "indexed", "infinity", "inout", "int2char", "int2enum", "int2float", "int2str", "integer",
    "interleave", "isbound", "ischosen", "ispresent", "istemplatekind", "isvalue", "kill", "killed", "label",
    "language", "length", "lengthof", "line", "log", "map", "match", "meanwhile", "mixed", "mod", "modifies",
    "module", "modulepar", "mtc", "noblock", "none", "not", "not4b", "now", "null", "objid", "octetstring",
    "of", "omit", "on", "one of", "optional", "or", "or4b", "out", "override", "param", "pass", "pattern",
    "permutation", "port", "pragma", "present", "private", "public", "raise", "read", "receive", "record",
    "recursive", "refers", "regexp", "regexp @nocase", "rem", "remove_bom", "repeat", "replace", "reply",
    "result", "return", "returned", "rnd", "running", "runs", "select", "self", "send", "sender", "set",
    "setencode", "setstate", "setverdict", "signature", "sizeof", "sleep", "start", "stop", "string2ttcn",
    "subset", "substr", "superset", "system", "template", "testcase", "testcasename", "timeout", "timer",
    "timestamp", "to", "trigger", "true", "type", "undef", "union", "universal", "unmap", "value", "valueof",
    "var", "variables", "variant", "verdict", "warning", "while", "with", "xor", "xor4b",
];

pub(crate) const fn keyword_number(text: &str) -> u32 {
    let (text, mut number) = (text.as_bytes(), 0);
    loop {
        assert!(number < KEYWORDS.len(), "this is not among the keywords");
        let (keyword, mut at) = (KEYWORDS[number].as_bytes(), 0);
        while keyword.len() == text.len() && at < text.len() && keyword[at] == text[at] {
            at += 1;
        }
        if keyword.len() == text.len() && at == text.len() {
            return number as u32;
        }
        number += 1;
    }
}

impl Name {
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// The keyword that is this one ASCII character, or else the empty name.
    pub fn of_character(character: u8) -> Self {
        const NAMES: [Name; 256] = {
            let (mut names, mut number) = ([Name(0); 256], 0);
            while number < KEYWORDS.len() {
                if let [only] = KEYWORDS[number].as_bytes() {
                    names[*only as usize] = Name(number as u32);
                }
                number += 1;
            }
            names
        };
        NAMES[usize::from(character)]
    }
}

#[derive(Clone)]
pub(crate) struct Vocabulary {
    text: String,
    /// Where each string starts, and where the last one ends.
    offsets: Vec<usize>,
    table: HashTable<(u32, Name)>,
    /// The same in all vocabularies, so that one can use another's hashes.
    hasher: DefaultHashBuilder,
}

/// Spreads a stored hash over the bits that a table looks at.
pub(crate) fn widen(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Vocabulary {
    /// Holds the keywords, and has room for the words of so many bytes of source text.
    pub fn for_text(bytes: usize) -> Self {
        static KEYWORDS_ALONE: LazyLock<Vocabulary> = LazyLock::new(|| {
            let (text, table, hasher) = Default::default();
            let mut vocabulary = Vocabulary { text, offsets: vec![0], table, hasher };
            for keyword in KEYWORDS {
                vocabulary.intern(keyword);
            }
            vocabulary
        });
        let mut vocabulary = KEYWORDS_ALONE.clone();
        vocabulary.table.reserve((bytes / BYTES_PER_NEW_WORD).min(MOST_RESERVED), |known| widen(known.0));
        vocabulary
    }

    pub fn count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn text(&self, name: Name) -> &str {
        &self.text[self.offsets[name.index()]..self.offsets[name.index() + 1]]
    }

    #[inline(always)]
    pub fn intern(&mut self, text: &str) -> Name {
        self.intern_hashed(self.hash(text), text)
    }

    /// Gives the text a new name, without asking whether it has one.
    pub fn push(&mut self, text: &str) -> Name {
        self.text.push_str(text);
        self.offsets.push(self.text.len());
        Name(self.count() as u32 - 1)
    }

    /// Interns all that `other` has interned. Gives each name here, by the index of its name there.
    pub fn absorb(&mut self, other: &Self) -> Vec<Name> {
        let mut names: Vec<Name> = (0..KEYWORDS.len() as u32).map(Name).collect();
        names.resize(other.count(), Name::default());
        for &(hash, name) in other.table.iter().filter(|known| known.1.index() >= KEYWORDS.len()) {
            names[name.index()] = self.intern_hashed(hash, other.text(name));
        }
        names
    }

    #[inline(always)]
    fn hash(&self, text: &str) -> u32 {
        self.hasher.hash_one(text) as u32
    }

    #[inline(always)]
    fn find(&self, hash: u32, text: &str) -> Option<Name> {
        let bytes = |at: usize| &self.text.as_bytes()[self.offsets[at]..self.offsets[at + 1]];
        let is_same = |known: &(u32, Name)| known.0 == hash && bytes(known.1.index()) == text.as_bytes();
        self.table.find(widen(hash), is_same).map(|known| known.1)
    }

    #[inline(always)]
    fn intern_hashed(&mut self, hash: u32, text: &str) -> Name {
        self.find(hash, text).unwrap_or_else(|| {
            let name = self.push(text);
            self.table.insert_unique(widen(hash), (hash, name), |known| widen(known.0));
            name
        })
    }
}

/// A vocabulary that others share, and what one user of it has added.
pub(crate) struct Extension {
    shared: Arc<Vocabulary>,
    /// Its names count on from the shared ones.
    own: Vocabulary,
}

impl Extension {
    pub fn of(shared: Arc<Vocabulary>) -> Self {
        Self { shared, own: Vocabulary::for_text(0) }
    }

    pub fn text(&self, name: Name) -> &str {
        match name.0.checked_sub(self.shared.count() as u32) {
            Some(own) => self.own.text(Name(own)),
            None => self.shared.text(name),
        }
    }

    pub fn intern(&mut self, text: &str) -> Name {
        let hash = self.own.hash(text);
        let shared = self.shared.find(hash, text);
        shared.unwrap_or_else(|| Name(self.own.intern_hashed(hash, text).0 + self.shared.count() as u32))
    }

    pub fn added_bytes(&self) -> usize {
        self.own.text.len()
    }
}
