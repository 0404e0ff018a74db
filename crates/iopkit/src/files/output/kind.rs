//! The kinds of output file, and their extensions.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "cli"), expect(dead_code, reason = "only the command line writes report files"))]
pub enum FileKind {
    Aut,
    Baseline,
    Dot,
    Html,
    Junit,
    Markdown,
    Mermaid,
    Sarif,
    Svg,
    Ttcn3,
}

impl FileKind {
    pub fn extensions(self) -> &'static [&'static str] {
        match self {
            Self::Aut => &["aut"],
            Self::Baseline => &["json", "baseline"],
            Self::Dot => &["dot", "gv"],
            Self::Html => &["html", "htm"],
            Self::Junit => &["xml", "junit"],
            Self::Markdown => &["md", "markdown"],
            Self::Mermaid => &["mmd", "mermaid"],
            Self::Sarif => &["sarif", "json"],
            Self::Svg => &["svg"],
            Self::Ttcn3 => &["ttcn", "ttcn3"],
        }
    }

    /// Whether the extension of `path` is of this kind, in any letter case. A path with no extension fits every kind.
    pub fn accepts_path(self, path: &Path) -> bool {
        path.extension().is_none_or(|actual| {
            self.extensions().iter().any(|expected| actual.eq_ignore_ascii_case(expected))
        })
    }
}
