# The official RabbitMQ image with the json exchange enabled. It needs the archive of a release in
# build/release/x86_64 or build/release/aarch64: download it into that folder, or run `make release`.
#
#     docker build --build-arg RABBITMQ=4.2-management -t rabbitmq-json .
ARG RABBITMQ=4.2-management
FROM rabbitmq:${RABBITMQ}

RUN --mount=source=build/release,target=/release \
    install -m 644 /release/"$(uname -m)"/rabbitmq_json_exchange-*.ez /opt/rabbitmq/plugins/ && \
    gosu rabbitmq rabbitmq-plugins enable --offline rabbitmq_json_exchange
