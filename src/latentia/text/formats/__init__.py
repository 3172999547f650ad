"""The prose of PDF, Word, HTML, Markdown and e-mail files. These modules run in other processes, and import little."""
