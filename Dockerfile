FROM debian:12 AS build
RUN apt-get update && apt-get install --yes --no-install-recommends make
WORKDIR /src
COPY . .
RUN make package

# Not the slim image, which would drop the licence notices.
FROM debian:12
COPY --from=build /src/build/weir_*.deb /tmp/
RUN apt-get update \
 && apt-get install --yes --no-install-recommends /tmp/weir_*.deb \
 && rm -rf /tmp/weir_*.deb /var/lib/apt/lists/* \
 && install --directory --owner weir --group weir --mode 700 /var/lib/weir
USER weir
# A published port cannot reach loopback. So the server asks for WEIR_TOKEN_FILE, or WEIR_NO_AUTH=http, to start.
ENV WEIR_HTTP=:7420 WEIR_RULES=/etc/weir/rules.yaml XDG_STATE_HOME=/var/lib
VOLUME /var/lib/weir
EXPOSE 7420
ENTRYPOINT ["weir"]
CMD ["serve"]
