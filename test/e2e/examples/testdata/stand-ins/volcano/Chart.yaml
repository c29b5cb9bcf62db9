apiVersion: v2
name: volcano-stand-in
version: 1.0.0
description: A stand-in for Volcano. It has only the kinds that the example names.
