def test_flags_act_in_order(run, tmp_path):
    (tmp_path / "trees").write_text("(S (NP-SBJ (N a)) (V b))\n")
    (tmp_path / "prm").write_text("CUTOFF_LEN 7\n")
    assert "-- len<=7 --" in run("evalb", "-c", "3", "-p", "prm", "trees", "trees").stdout
    output = run("evalb", "-p", "prm", "-dc3", "trees", "trees").stdout
    assert "-- len<=3 --" in output
    assert "  1 : 1 :   0    1  NP            1 : 1 :   0    1  NP    \n" in output


def test_usage(run):
    assert "COLLINS.prm" in run("evalb", "-h", status=1).stderr
    assert "-x" in run("evalb", "-x", "a", "b", status=2).stderr
    assert not run("evalb", "missing", "missing", status=1).stdout


def test_parameters_are_read_as_the_c_program_reads_them(run, tmp_path):
    (tmp_path / "trees").write_text("(S (NP (N a)) (V b))\n")
    (tmp_path / "prm").write_text("  DELETE_LABEL NP\n\ufeffCUTOFF_LEN +3\n", "utf-8")
    result = run("evalb", "-p", "prm", "trees", "trees")
    assert result.stdout == run("evalb", "-c", "3", "trees", "trees").stdout
    assert result.stderr == "Unknown keyword (  DELETE_LABEL NP) in parameter file\n"
    (tmp_path / "prm").write_text("CUTOFF_LEN 3\n", "utf-16")
    assert "text encoding" in run("evalb", "-p", "prm", "trees", "trees", status=1).stderr
