FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json ./
# The `prepare` script builds, and the sources are not here yet.
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && chmod +x dist/cli/main.js

FROM node:24-slim AS dependencies
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --omit=dev --ignore-scripts --no-audit --no-fund

FROM node:24-slim
WORKDIR /app
ENV NODE_ENV=production
# glibc otherwise raises this threshold as it goes, and then keeps freed messages' memory until the limit is hit.
ENV MALLOC_MMAP_THRESHOLD_=131072
COPY --from=dependencies /app ./
COPY --from=build /app/proto proto
COPY --from=build /app/dist dist
RUN ln -s /app/dist/cli/main.js /usr/local/bin/tuplespace
# The user `node`, by number so that the kubelet can verify runAsNonRoot.
USER 1000:1000
EXPOSE 7400
ENTRYPOINT ["tuplespace"]
