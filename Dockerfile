# The official RabbitMQ image with the json exchange enabled:
#
#     docker build --build-arg RABBITMQ=4.2-management -t rabbitmq-json .
ARG RABBITMQ=4.2-management

FROM rust:1.100-slim-bookworm AS rust

# Built in the image itself, against its own broker and C library, on any architecture.
FROM rabbitmq:${RABBITMQ} AS build
RUN apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev make python3
COPY --from=rust /usr/local/cargo /usr/local/cargo
COPY --from=rust /usr/local/rustup /usr/local/rustup
ENV CARGO_HOME=/usr/local/cargo RUSTUP_HOME=/usr/local/rustup PATH=/usr/local/cargo/bin:$PATH
WORKDIR /source
COPY . .
RUN make dist RABBITMQ_HOME=/opt/rabbitmq

FROM rabbitmq:${RABBITMQ}
COPY --from=build /source/plugins/*.ez /opt/rabbitmq/plugins/
RUN rabbitmq-plugins enable --offline rabbitmq_json_exchange
