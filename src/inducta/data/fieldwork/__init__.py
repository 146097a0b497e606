"""The files of field linguists: ELAN, FLEx, LIFT, Toolbox, TextGrid and CLDF."""
