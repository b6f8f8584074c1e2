"""Scripts that tests run inside pods."""

# Listens as a site, and serves nothing.
IDLE = "import http.server as h; h.test(h.BaseHTTPRequestHandler, port=8000, bind='0.0.0.0')"
# Kills Chromium, as a crash would.
KILL_CHROMIUM = """
import contextlib, glob, os, signal
for process in glob.glob("/proc/[0-9]*"):
    with contextlib.suppress(OSError):
        if open(f"{process}/comm").read().startswith("chrom"):
            os.kill(int(os.path.basename(process)), signal.SIGKILL)
            print(process)
"""
# What its container's processes hold, this one aside.
FOOTPRINT = """
import glob, json, os, re
total = {"processes": 0, "kib": 0, "files": 0}
for process in set(glob.glob("/proc/[0-9]*")) - {f"/proc/{os.getpid()}"}:
    try:
        memory = re.search(r"RssAnon:\\s*(\\d+)", open(f"{process}/status").read())
        total["processes"] += 1
        total["kib"] += int(memory[1]) if memory else 0
        total["files"] += len(os.listdir(f"{process}/fd"))
    except OSError:
        pass
total["scratch"] = sum(len(files) for _, _, files in os.walk("/tmp"))
print(json.dumps(total))
"""
# Ends the container: the process that tini runs.
KILL_APP = "import os, signal; os.kill(int(open('/proc/1/task/1/children').read().split()[0]), signal.SIGKILL)"
