//! The samples that are plain text.

pub(super) const MARKDOWN: &str = "# Meadow\n\nA meadow with an *orchid* in it.\n\n## Plants\n\n\
    - orchid\n- juniper\n\n| name | amount |\n|---|---|\n| meadow | 12.5 |\n";
pub(super) const HTML: &str = "<!DOCTYPE html>\n<html lang=\"en\"><head><title>Meadow</title></head>\
    <body><h1>Meadow</h1><p>A meadow with an orchid in it.</p></body></html>\n";
pub(super) const XML: &str =
    "<items><item id=\"1\"><name>meadow</name><amount>12.5</amount></item></items>\n";
pub(super) const SVG: &str = "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"64\" height=\"64\">\
    <rect width=\"32\" height=\"32\" fill=\"#336699\"/></svg>\n";
pub(super) const YAML: &str = "name: meadow\namount: 12.5\nitems:\n  - orchid\n  - juniper\n";
pub(super) const TOML: &str =
    "name = \"meadow\"\namount = 12.5\nitems = [\"orchid\", \"juniper\"]\n";
/// The programs only define a function, so running them does nothing.
pub(super) const PYTHON: &str = "def meadow(amount):\n    return amount + 1\n";
pub(super) const JAVASCRIPT: &str = "function meadow(amount) {\n  return amount + 1;\n}\n";
