"""The kinds of file. Each gives a frame of text or native columns, indexed by the file's rows."""
