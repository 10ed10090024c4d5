//! Verdicts and traces of syncproof as text, JSON, JUnit, Mermaid and HTML.
