//! The words in which runtimes report a programming error. In a phrase, `…` stands for any text.

pub(super) struct Class {
    /// It tells apart the findings of one tool, so it must never change.
    pub name: &'static str,
    /// What only a runtime says: those of JavaScript, Python, Go, Rust, the JVM, .NET and Ruby.
    pub phrases: &'static [&'static str],
    /// What an author might say too.
    pub common: &'static [&'static str],
    /// The exceptions that are of this class whenever an operation raises them.
    pub types: &'static [&'static str],
    /// With one of these before the runtime's words, the author has foreseen the case.
    pub foreseen: &'static str,
}

const PLAIN: Class = Class { name: "", phrases: &[], common: &[], types: &[], foreseen: "" };

pub(super) static CLASSES: [&Class; 9] =
    [&NULL, &INDEX, &DIVISION, &PATTERN, &CODEC, &RECURSION, &KEY, &TYPE, &PANIC];

#[rustfmt::skip]
pub(super) static NULL: Class = Class {
    name: "null access",
    phrases: &[
        "Cannot read properties of ", "Cannot read property '", "Cannot set properties of ",
        "Cannot set property '", "Cannot destructure ", "Cannot convert undefined or null to object",
        "undefined is not an object (", "null is not an object (", "undefined is not iterable",
        "object null is not iterable", "Cannot use 'in' operator", "must be of type …Received undefined",
        "'NoneType' object ", "not 'NoneType'", "not NoneType", "and 'NoneType'", "'NoneType' and ",
        "of type 'NoneType'", "NoneType found", "(not \"NoneType\")", "passed to NoneType.",
        "nil pointer dereference", "assignment to entry in nil map", "interface {} is nil, not ",
        "called `Option::unwrap()`",
        "NullPointerException", "Cannot invoke \"…is null",
        "NullReferenceException", "Object reference not set to an instance",
        "undefined method …' for nil",
    ],
    ..PLAIN
};

#[rustfmt::skip]
pub(super) static TYPE: Class = Class {
    name: "wrong type or name",
    phrases: &[
        ".… is not a function", ".… is not iterable", "Assignment to constant variable",
        "Cannot access '…' before initialization", "Converting circular structure to JSON",
        "Do not know how to serialize a BigInt", "Cannot mix BigInt", "ReferenceError: ",
        "Cannot convert object to primitive value", "Cannot assign to read only property",
        "' object has no attribute '", "module '…' has no attribute", "type object '…' has no attribute",
        "' object is not subscriptable",
        "' object is not callable", "' object is not iterable", "' object does not support item",
        "unsupported operand type(s)", "can only concatenate ", "not supported between instances of",
        "indices must be integers", "unhashable type: ", "name '…' is not defined",
        "cannot access local variable", "referenced before assignment", "Object of type … is not JSON serializable",
        "() got an unexpected keyword argument", "() missing … required positional argument",
        "() takes … positional argument", "changed size during iteration", "expected str instance, ",
        "interface conversion: ",
        "ClassCastException", "cannot be cast to class ", "ConcurrentModificationException",
        "InvalidCastException", "Unable to cast object of type",
        "undefined method …' for ", "no implicit conversion of ",
    ],
    common: &[" is not a function", " is not iterable", " is not a constructor", " is not defined"],
    types: &["TypeError", "ReferenceError", "AttributeError", "NameError", "UnboundLocalError"],
    ..PLAIN
};

#[rustfmt::skip]
pub(super) static KEY: Class = Class {
    name: "missing key",
    phrases: &["no entry found for key", "KeyNotFoundException", "was not present in the dictionary"],
    types: &["KeyError"],
    foreseen: "unknown missing found such invalid",
    ..PLAIN
};

#[rustfmt::skip]
static INDEX: Class = Class {
    name: "bad index",
    phrases: &[
        "Reduce of empty array",
        "list index out of range", "tuple index out of range", "string index out of range",
        "list assignment index out of range", "pop index out of range", "pop from empty list",
        "pop from an empty ", "() arg is an empty sequence", "() iterable argument is empty",
        " values to unpack", "Cannot choose from an empty sequence", "list.remove(x): x not in list",
        "runtime error: index out of range", "slice bounds out of range",
        "index out of bounds: the len is", "is not a char boundary", "out of range for slice of length",
        "IndexOutOfBoundsException", "Index … out of bounds for length ",
        "Index was outside the bounds of the array", "Index was out of range. Must be",
        "Sequence contains no elements",
    ],
    types: &["IndexError", "StopIteration"],
    foreseen: "invalid range found",
    ..PLAIN
};

#[rustfmt::skip]
pub(super) static DIVISION: Class = Class {
    name: "division by zero",
    phrases: &[
        "ZeroDivisionError", "float division by zero", "float floor division by zero",
        "integer division or modulo by zero", "integer modulo by zero",
        "runtime error: integer divide by zero",
        "attempt to divide by zero", "remainder with a divisor of zero",
        "/ by zero", "DivideByZeroException", "Attempted to divide by zero",
    ],
    common: &["division by zero", "divided by 0"],
    types: &["ZeroDivisionError"],
    foreseen: "zero divide divisor",
};

#[rustfmt::skip]
pub(super) static PATTERN: Class = Class {
    name: "bad regular expression",
    phrases: &[
        "Invalid regular expression: /",
        "nothing to repeat at position", "multiple repeat at position", "bad escape … position",
        "unterminated character set at position", "unterminated subpattern at position",
        "unbalanced parenthesis at position", "bad character range … position",
        "invalid group reference … position",
        "error parsing regexp: ", "regex parse error:",
        "PatternSyntaxException", "Dangling meta character", "Unclosed character class near",
        "Unclosed group near", "RegexParseException", "premature end of char-class",
    ],
    ..PLAIN
};

#[rustfmt::skip]
pub(super) static CODEC: Class = Class {
    name: "codec error",
    phrases: &[
        "The encoded data was not valid for encoding", "URI malformed",
        "codec can't decode byte", "codec can't encode character",
        "MalformedInputException", "DecoderFallbackException", "invalid byte sequence in UTF-8",
    ],
    foreseen: "encoding encoded decode decoding binary valid invalid",
    ..PLAIN
};

#[rustfmt::skip]
pub(super) static RECURSION: Class = Class {
    name: "endless recursion",
    phrases: &["Maximum call stack size exceeded", "maximum recursion depth exceeded", "StackOverflowError"],
    ..PLAIN
};

#[rustfmt::skip]
pub(super) static PANIC: Class = Class {
    name: "panic",
    phrases: &[
        "panic: ", "panic recovered", "panicked at ", "panicked with message",
        "called `Result::unwrap()`", "attempt to … with overflow",
    ],
    ..PLAIN
};

impl Class {
    pub(super) fn is(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// Where `phrase` begins in `line`.
pub(super) fn find(line: &str, phrase: &str) -> Option<usize> {
    let (mut start, mut end) = (None, 0);
    for part in phrase.split('…') {
        let at = end + memchr::memmem::find(&line.as_bytes()[end..], part.as_bytes())?;
        start.get_or_insert(at);
        end = at + part.len();
    }
    start
}
