// A program without code of its own. Its main function comes from subject.cc, built as a shared library.
