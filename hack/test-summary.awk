# Sums up a run of hack/test. It reads cargo's output and then the file `report`, which testbed/src/fixtures.rs wrote.
# `status` is cargo's exit status.

function skip(test, need) {
  if (test in needs) {
    needs[test] = needs[test] ", " need
  } else {
    skipped_tests[++listed] = test
    needs[test] = need
  }
}

# The harness has no notion of a skipped test, and has counted such a test as passed unless it went on to fail.
FILENAME == report && $1 == "skipped" && !($2 in has_failed) {
  if (!($2 in needs)) {
    passed--
    skipped++
  }
  skip($2, substr($0, length($1 " " $2 " ") + 1))
}
FILENAME == report && $1 == "note:" { notes = notes $0 "\n" }
FILENAME == report { next }

/^test result: / {
  passed += $4
  failed += $6
  skipped += $8
}

/^test .* \.\.\. ignored/ {
  reason = $0
  sub(/.* \.\.\. ignored(, )?/, "", reason)
  skip($2, reason == "" ? "is ignored" : reason)
}

# A binary's output ends with the names of its failed tests, indented under this heading.
/^failures:$/ { in_failures = 1; next }
in_failures && /^    [^ ]+$/ { has_failed[$1] = 1; next }
{ in_failures = 0 }

END {
  printf "\n%s", notes
  if (status != 0 && failed == 0) {
    print "error: the tests did not build, or a test binary ended without a result; that counts as one failure"
    failed = 1
  }
  for (i = 1; i <= listed; i++) print "skipped: " skipped_tests[i] " " needs[skipped_tests[i]]
  printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped
}
