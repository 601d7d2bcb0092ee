# The portal and every command, for a course that is mounted at /course. See docs/server.md.
FROM debian:bookworm-slim

RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl libgomp1 libseccomp2 python3-venv tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --create-home grader \
    && install -d -o grader -g grader -m 700 /course \
    && python3 -m venv /opt/autograder
ENV PATH=/opt/autograder/bin:$PATH LANG=C.UTF-8 PYTHONUNBUFFERED=1

# More libraries for students' code, as in --build-arg PACKAGES="seaborn lightgbm".
ARG PACKAGES=""
COPY pyproject.toml constraints.txt README.md LICENSE nbgrader_config.py /usr/src/autograder/
COPY autograder /usr/src/autograder/autograder
COPY reference /usr/src/autograder/reference
COPY source /usr/src/autograder/source
COPY release /usr/src/autograder/release
RUN pip install --no-cache-dir -c /usr/src/autograder/constraints.txt \
        '/usr/src/autograder[portal]' psycopg2-binary $PACKAGES

USER grader
WORKDIR /course
VOLUME /course
EXPOSE 8000
HEALTHCHECK --start-period=60s --timeout=10s \
    CMD ["curl", "--silent", "--fail-with-body", "--noproxy", "*", "http://127.0.0.1:8000/health"]
# tini reaps what sandboxes leave, and passes SIGTERM to the portal alone.
ENTRYPOINT ["tini", "--", "autograder"]
CMD ["serve", "--host", "0.0.0.0"]
