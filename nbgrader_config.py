# nbgrader skips a configuration file that raises, and would then run students' code unconfined.
# So import nothing here, and set TRAITLETS_APPLICATION_RAISE_CONFIG_FILE_ERROR=1 where it runs.
c = get_config()

c.CourseDirectory.course_id = "ml"

# To hand out and collect on this machine, name a folder that everyone can write to:
# c.Exchange.root = "/srv/nbgrader/exchange"

# `nbgrader autograde`, `nbgrader generate_feedback` and formgrader's buttons use autograder.
c.Autograde.exporter_class = "autograder.course.buttons.Grade"
c.GenerateFeedback.exporter_class = "autograder.course.buttons.Feedback"

# Limits on one notebook, with their defaults:
# c.Execute.timeout = 30  # seconds for a cell
# c.Autograder.call_seconds = 30  # seconds for a call that a check makes
# c.Autograder.memory_mb = 2048
# c.Autograder.disk_mb = 512
# c.Autograder.processes = 128
