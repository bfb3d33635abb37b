"""Each kind of juror, behind one small protocol."""
