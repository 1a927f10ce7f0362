# Any image with Python 3.11 or newer as `python`, its venv module, useradd and libstdc++.
ARG BASE=python:3.12-slim-bookworm

FROM $BASE AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/joinwatch \
    && /opt/joinwatch/bin/pip install --no-cache-dir -c constraints.txt .

FROM build AS build-demo
RUN /opt/joinwatch/bin/pip install --no-cache-dir -c constraints.txt ".[demo]"

FROM $BASE AS base
# A new named volume takes the owner of the folder that it covers.
RUN useradd --uid 10001 --no-create-home --home-dir /tmp joinwatch \
    && install -d -o 10001 -g 10001 /data /keys /cache
ENV PATH=/opt/joinwatch/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    XDG_DATA_HOME=/data \
    JOINWATCH_LISTEN=0.0.0.0:8080
# A number, so that Kubernetes can check runAsNonRoot.
USER 10001:10001
WORKDIR /tmp
EXPOSE 8080
ENTRYPOINT ["joinwatch"]

FROM base AS demo
COPY --from=build-demo /opt/joinwatch /opt/joinwatch
ENV JOINWATCH_CACHE=/cache
CMD ["demo", "--listen", "0.0.0.0:8080"]

# Last, so that it is the default target.
FROM base AS service
COPY --from=build /opt/joinwatch /opt/joinwatch
CMD ["serve"]
