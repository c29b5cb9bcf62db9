module: "exclave.dev/schemas@v0"
language: version: "v0.14.0"
