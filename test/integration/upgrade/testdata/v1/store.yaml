---
apiVersion: v1
data:
  link.json: |
    {
      "version": 1,
      "id": "hq-to-store",
      "fleet": "upgrade",
      "peering": "stores",
      "home": {
        "name": "hq",
        "runsPods": true
      },
      "host": {
        "name": "store",
        "state": "Active",
        "podSecurity": "baseline"
      },
      "agent": {
        "runIn": "Host",
        "cluster": "store",
        "replicas": 1
      },
      "nodes": {
        "mode": "Aggregate"
      },
      "quota": {
        "pods": "10"
      },
      "scheduling": "Home",
      "network": "Tunnel",
      "offloads": [
        {
          "namespace": "shop",
          "hostNamespace": "shop",
          "policy": "shop",
          "placement": "HostsOnly",
          "apiAccess": "Host",
          "mirrorRBAC": true,
          "onDisconnect": "Keep"
        }
      ]
    }
kind: ConfigMap
metadata:
  labels:
    exclave.dev/config: link
    exclave.dev/fleet: upgrade
    exclave.dev/link: hq-to-store
  name: exclave-link-hq-to-store
  namespace: exclave-system
---
apiVersion: v1
binaryData:
  receipts: 2IEkd9gjnGkVdIes8PsdYf3dfOLpI0KvJIiY5QXTxWvZo85XWlcUswXK+kDnctq9XETllAeiNhVKsl2cqpyqAySxT9f4Tm5z84kMjvDbeW2OBJ3++rqJaUn8eUmxejm/2bpS16Tl2y8JyPQY61ncy7XZ59TA+kJRpgGBcgd/zDWbYU/jo10SOzSKQ/WXEAFLLO0dPO5a85EGnhZFhGzpBY2jBkHwXKeL/lLPKFHIgm+ufR0kfXpJWZjv9oGL3iqZkbjzFWIoiNmnRfs47YDT671L+JuQfLohWEMe/taZkHHnuLNsKvAZw31bvSSuJhoVeiIvtLX7FuewXSV+f/nam1Ms8hGzEnpX973Rq+4OHDmuUF2ZgKioFUXpHtSZjte9gkSbSzVvP9U=
  roster: H4sIAAAAAAAE/wAkANv/W3sibmFtZSI6InN0b3JlIiwiY29udGV4dCI6InN0b3JlIn1dAQAA//86WgS3JAAAAA==
data:
  chunks: 03e9f866837f3afa568f0cea
  state.json: |-
    {
      "version": 1,
      "fleet": "upgrade",
      "cluster": "store",
      "source": {
        "location": "http://127.0.0.1:37671/fleet.git",
        "path": "clusters"
      },
      "revision": "main@sha1:9d4b43928c89abda6d0b3e00cfd705b72f33e349",
      "taken": "2026-12-26T08:25:20.494383382Z",
      "renderer": 1,
      "settings": {
        "delivery": "Pull",
        "drift": {
          "mode": "Repair",
          "ignore": [
            {
              "target": {
                "kind": "Deployment"
              },
              "paths": [
                "/spec/replicas"
              ]
            }
          ]
        },
        "prune": "Guarded"
      },
      "status": {
        "reason": "Ready",
        "since": "2026-12-26T08:25:21.149576776Z",
        "written": true
      }
    }
kind: ConfigMap
metadata:
  annotations:
    exclave.dev/owner: upgrade/store
  name: exclave-state
  namespace: exclave-system
---
apiVersion: v1
data:
  link.json: '{"version":1,"ready":true,"since":"2026-12-26T08:25:22Z","busy":["shop"]}'
kind: ConfigMap
metadata:
  labels:
    exclave.dev/link: hq-to-store
  name: exclave-status-hq-to-store
  namespace: exclave-system
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    exclave.dev/link: hq-to-store
  name: exclave-link-hq-to-store
  namespace: exclave-system
stringData:
  home: '{"version":1,"endpoints":["@home-server"],"ca":"@home-ca","token":"@home-token","issued":"2026-12-26T08:25:21.234475765Z","expires":"2027-12-26T08:25:21Z","accountUID":"f4853fe5-60b1-4263-b83e-615c74382396"}'
  host: '{"version":1,"endpoints":["@host-server"],"ca":"@host-ca","token":"@host-token","issued":"2026-12-26T08:25:21.241498131Z","expires":"2027-12-26T08:25:21Z","accountUID":"788de01c-bad8-4040-9292-22cbbdbec674"}'
type: Opaque
---
apiVersion: v1
data:
  chunk.gz: H4sIAAAAAAAE/+x9a2/ctpr/+/+nUIg/ILtHHttNU3QHMAyfxD3NNm187PQssLaxoCXOjI41okpSdqaOv/vi95C6SzPjay7YvnBsXcjn8nuuJNX//uWXw8Nf//Gfhz++fHn4x6t/3jCexf8SSscyZWN2tcsCdhmnERuz1zKdxNPfeMYClvK50BkPBRuzSEx4nhgW0FU2ZpmKQ6FZwOTFv0Vo2Lhv0IgbjjsXSvCIjdn3o90ddts72VwYXjye8AuRaLwoPoYJvxKjSFxtTxIhDBuzPJsqHgmMk/J5gxb8rVsU397e/r8+2lYw7Gbe0gttxNxJg43L60mcXm7N/twycksbqQQL2FSkQnEjIjY2KhfBWqLBOKN/a1LEzVnqeWfsymrmjI293cBeiiP8dcZqE54xd4/kYm870ZS3MiFUnE7tTSJTl/dmci5wgybFtBAeLmAW9xQuqzzVRzLSuAW2QNCtm3omNc3cMwbNVhtGG27c8Aehia/q9zIZnYgwV7FZYJYzdsG1SOJUnLH6bHwq0uZ0Kk/fkpzO2C9ECtEFqsMk10YoO1ybFiWyJA45sbRbnyGVESQ0rhiay6igejpVYkpM1F/5M5eGY5pSBpkT1hnb3WkyoMOZiPKk1MgvpAKi+YylwlxLdYmhztiHPE1F4sR3xuRkkkhudXCK2b1iOvAKxRHq7bt6JjP3Jv47Iy39XtjywDOZTOLQSb8zQJbwUMyd8K2o9fs0WTRm4Vl8EIZCk1TtQ43781gpqY7/fvAaJABJxDj+O2MyfRPrUKapCEnDZ+xXITIrPc+7BcvnZ+ntWQqr77Hc1d4jJMfGxmRwLCjsuNezNO/CQtm4bnogAkJnS90BniC11B5z3mSFTyqV1XU7boA7Ohsnsfq4qyVGfqXmbwMge0s7Qx1d5hdCpcIIPYrltkgnUlGkUEIbFYdGRD1icuTfBkxnImTjm7tLAuj8TPyLWjTqQUUTNnX1O5ozuYb8Ct8HIWEMNravry2zY6FlrkLxT3gmh6ACh44QN67j557SbM9zH0Q5CsgK7y7R26DLCVhrcFvJjc24ipBVwEOzMUMusgJ/J0JdxSEkVB/XUV2guaRCiYQvHpIUODutZn0CmVZC6yN3CZs1QWZSGc3Gpzf0PBvD+ZN/UIaNf/jhZcAyJY0MZcLG7MPrIxYww9VUmCN6gh6/Dcq3oxSJJAZl41fNl/9403751ctXL5vvbpkQHqH3/e7k9P55wLRIRGikAiB4lrX8GeTAxj0iWhMxB2Eo87TIlwtADgGnuE4Zzj3N0YGmmvih2NEzrpDLMsRqaN/JpE0sLg8wuJ51VSQvGao0smJ6uIuH2BrPjZxDR03BfZCXImXjCU+0KAuV5iMseLBsQfzz5hQdFu4iayPU/NuWdQ+HSwT0FLju88Z3qiibwaMyqof6gaVY7aP6iQTXm7tsVY2JL1VYK9LCKh4Xnq1iqS5JYr8HeDyaxxqdHCWmsTaKm1imo8ufKC2vt3b+xZM44iZOpwfFK0dU9XV9K+r6rSuZ5HNq8awr2Uch5aFwXRW2GrzVcpo5N+HstUyjGAK02Y34mClBwqVc4M9caDPKtVBv04mkX6ChkTZcGf1fsZlt+LbCGWubOHKbBowL1bq7xZ8wrS1/0zvLd3a+/9H+9DaUm0i5RL78xdvb83wkr7736ZPHczOTKv5LqNFUyTzb8P3N8tENP0MXSRuRGqvIMOHxXPubI5BM8bqcaL+8NJLqXzzJBcbaHIUzEV5u+KES3Ah/c8STRF6LaGNzs4IMWNBbcUpy1QyZVSFJgDFOkSjeoCqkouQ4T4SVLc/if4Bs/MXYeYALridJl77DNZmhoxZLe+n18eHBh0MWsD+O3uCX86Acl17pZ5mdI128/3SdWWSEMc9vA3blTMrSd9PEy4srrmJ+kQg9ymQEjdWuoPwd7VvN6FLqp+ebI/Ex1kZvXAXejOuNq5HIZmIuFE9I6nOhNZ8iNeUeRO/Nc228Ob8UXmy0B9p8z6oaF0QyYRAStw3Gn6W6iKNIoI3SorZD7IZMovfU2wXs0jxJvH3vBdFU8kVcWCbQW9j0xl7rpmMRdzFMtEircTft+7VH2pawLglFLt9HQHFvcPrigftOjq71CYG7b/rq7iAB1SMPJ+FYTJZTcSwmaxBCw1h/ZH/eFQ4Hxqj4IjdCv0641tB/H10WOz0PD9I4+AZ8Utc6+MLj+tKTabLwJlJ53EvFdeCJeWYWnh3rvgbyQpJ1jIqANdrnaSoNxV99uu/b0UcXwvBWcYl+NJ+KrRCi8c9HM66t1x3W/4s9a4JWG/bn+jpxEy5VRfuZQQ20H9yEa+sGIxfj0NppxCX3OvEuini00XYb7qmS4tJF+n4VmBBkO3FpNQbMTHjIAnxN/8TptCGgATycw907h06tj97kYEnMrmJmJtEbbTlgco2EKOsXq8fhZdnt+TPlfogqVA5BEN9U5lfj7EvM+zKu+FwXll6pH2TrLXiwZ8mulqQ7ROGvMRaKl6yotjoNq9Iki/lBL1pzI9so0v3zuivw4tQ79f3ACe+eo5xTR6dIrOAekLBdc+1pkRrMwVNPcJXEQnkgwpMT8iJQja+9om2nevKs5zTbb9JiNRBELnB8U5YWn6FIe0yDpNqm2oOBeGKvLa93Avbm8N3hh8OOjX63/R07X12RVEH2muv312kzm6juxnTz06faJewWOLJVTPWcEqm45gme7GbqNkexP71OSUsVKyzr1EfqIFITh5Q5uc6FH3h0AwVu+3oolIkneF7o4vFzEIGR8EJZEfdPW6uSOw8U8XtzpPOL4o96dlJdrVfSlUyosra3aldRYJf1NJ+LNKqX0w33w8mreMhcr1VshM1drZfUnplx44VcqQXKO09ep17dQ8IheQm2zwxkMe2so1aS1lRcabM37yxvj/ar5JdmRd5bp4cytGjrYtFy23t7NRgR0Q200Wv6dxkhOe9N6GqiQd0LOaD2XZPrSl2FisGov037P6i5YuUNOqny/fSpnmwXQhmguZXFd1BZl1AjNUZSWmbEloKVEsY7TeGWOCMp1nHWtMlyBjjX0b6hXk0ZXGutCBN4ZnQpFpBGnfbtq1iZnCd+c1wzEpOJCEl4/u/yxG56ET7VCSV0SiFaD2F/ei/K+6NnI6vP/HztAQu2uzLjV7BCgahfgA0GrQP6kzSgrdV5PI0oM6gbgROTRxJ+QoSWsoOiCtiWF1ciCQxvYb9TE04YzD8SCtZoTaPoCz1kxDXRPUSThYv9WYxVuiLridCt3LgUi8B7cSkWjR6t3ew0quvIohMgj9OazFpj9kGFPHUqjSczkXrcUyKNhBKRBZCR3lwq4dGUMXXT+7LEtluuHBTFExiLjw03WySQRHDd0gWeKFRee1moq7X9KPLedxhZN4COLXEPBK0WoRJmyLEWUDCLrFHmgyViutplBH7iUGy5tvqWwWItCuveGAGlUGeUeydEgY2e4NNtD/SuZZ5E3iROEu86NjPk+W5sX3s0+p1Zr2UIxAGNQoZT6aWeOFHJ7zqhFzJPXdP1WExG+1jSKz2y7ztblNEgy41eF83sUgauhEejA5EcsfLOjDVDpVPFCqVSaIFiYVan/mu7K/PtEdK7w49GqJQn6A36502T1vFfoohPNMa+cE+/PWrEKBLJTk8C5WvPFaJkoM6HJwuPl8rnUYTVnYcJIsK+xSuhFi4T3RZplEkseyTYIN1SfGXNbpGP7lsMwNEWJmyv9DpYuIGuRSAe+c3S+MVe3XwGIQMr4RHhApZxcPTWg26F8rUnCl7WlFF/Nlnhvm0b2BScWxk5ju2V0X4mo5amyZ/HWeDFVDdUUWj4Fco41k+/kED6Zfbk0FHPnxowQ0PG496xzI2Iqpx9Gl8Ja2DkTO4JsQonLki5lcMBuLyolRqlmVJrxO17nfNMw+ZCKVUUp/WKapuiifbPSVpODavyerub1m8Cbm/P81u5YKV6ABRP9FGKF92QRKi371V8G25yveV74+oaCgYsm/6tNj6uNfQTl5WRk53XX1kVGZ2diBK44hJFwwHor9cOzrtrxfkF9sem041XOwAU5FLsSu6kAZ3y1JbNf/P8bd/7W7eqLnRf9SrKK4Nj7+v8otjKWY811Rg1q10yDBgh2A4MQscyOlQ4Jw9nRb5v3yHQG1cWvlmHI6bpnwF3uhOUfgIooyk+faqGro9s08bT/QJ6WLmggroL8wrWDnY095jZtkoPERTkGxTQlUeenvo23dkrags0QNz+Nvk7b7/GDdhoruFW7Q5Q71/EaRSnU7zlOLD7Oos3S2m7qI3sEfF9QGMo8LuQqOjFAzQvJlzfkeepO2kh0GYBU4S+sttTXsGS5PrDghrEA7zeInIUyhTlnd7wR/4m/Nd3MNAmJwh/zvZbNxKuzds0Eh/fT2gA0NV8ZElVXzPUKt3vSLUargQBuV0LAltJ2Z91Fz2o/0+f6rsZLO5rlLhe0jIy2kNTtjoYPkiBRHErIFbcu6T6qVbK/m6hX81XEIL6/7NslqooKspUtMitG8NvjkDyY93DHPW7990zRVXtAgbOqqMwLXlUe2Rw7svulGFvRLpgT7M0UkkFdlqjC64aiezzrWlWpDy1gixvtVXNXs3Yp7CObXcCys+tEqyl3XNf8cP3Gj6ediDXlbu5O7zWtEU75ookjGzXRteT2hkFeuYdWvv0QN18++a/vQ0YrdceiwmcQcsYOtTY/fXkZms2Y/cr4mgHFqeFQRvQ/IwuhTVmNmYH2BQIZgYhR5PB8u7oCrJMNzawvhFZIhc4h7iK2hazxfrs2pa/dOantuWCWjAxoI8adJQ7y8rGu80zLS28DB5xcUBy0wI22LdpxHQB2CiZ4LzqH1nEjcCFOf94kivsQNwN8McfKb/icYJ9jmy8cxswdHvYmB03XsR1Mc+SYpDew953IdGeHmR8MonT2BCpSM8Oan+jeIqViN7kOAPtliHidPp2msry8uFHEebYYAreMEJhch+EmmNd1q05H5Y7ge3FS7GozIQiLMIejsNnQnGDY0XsjUTv1RxiQydlQvalZgNHwjBqL71Fx/EKe3AxETZ/5B9pbfccqslkdJCauM5mpsREqJKh1Xye3tAwTlLgE7xT2lAwjwv3x4+RmUzkdPEryajJLqQEYAMR1yKezgwb7+7sWO5cEi0UWL9hXE3xiz33jTVvkV7RzisaYMyO3r/5n98PfsOGYBLYz0oSK5NYJJFze/T7ETczNi4NlxJ4Bg9ZnkDDUG9x0mytgWyrALt63x5hnPOAxXO7K1d85PMsQT0w33aWNaZN+Ek8EeEiTMiIMiVOjMwgZp0IYX8RoUwjzcYvQRlL4iuRCq2PlLygdyY8TnIlPsyU0DOZRGz8Y8BmxmT/EPT1hcwyuT0TPDGzvxiO6+I4HrMXIPBMqJiO2tuJdncCZuK5kLk5KSZ/VR1HKPwQztVBDzeVfo5o5P+gk35OGdfiYiYlWjCto3+oRErF2hd/2vlp18YbRE2iF+Q2jwz2v7dTvjcXOGYM62m/SDuYeBSvEB/Y75EfPlWxWEt8/dIryiuK0vBBQkN8NyzMcjZmr3YQTudiLhU8yO73P/0WW6/rDla/lqkRH0mltN/+SMVXcSKm4lCHPKHOXXk8LeQZv4iT2GBlaXzDIgVQnbKDd+8Y9qeDFxzUP5bS/BwnwoVz+jwFuWQ1d83A3+z2J3cgZMx+5klywcPLD/KdnOr36SEO79P+M5HC17ve+rs4vdQlOT0sqDw90L/LFBTYeRGlwlDOsyMlJ7G1hyJm5Cnw+EZM6FsjcHgoaeOwOM3UqjQsQnEi87b9iY9OCD8x3IhJnpwIeGmAdiC2lgDrO9p07wyiOf28N/45f0HRZHm91pfwLaV7Cb+1XCKT0W885VP61kMJhSOueJIIu6MkS/DhjHsnG12Z1pTstNt9JmAPSB66w9GU/5dAFHnT504g+hX02EkEzcICtrXl1mT2/v+GjfpoW21RbbxX+7wOPZrQAao9nsV7P/7ww0u6hgxmIBn5sjII2Dwbl4wPhnFwVjoPntFB/lYopohqD3ANhLXdZlh7+f3ni2p0Gi9HeBlMnHaCTi4UMBNmJzK8dNkUZTj0rYDbgJmvNFAS6BsNFnCTUzF3gqOirsor4m+zZus5cKAueDgqOuaUixTL3pTkYr8CGzO3zH8sE5iRw6GLbmRoDZLW/5bNfWZ/0lA7yNNtwNTwScdainhKRaeGQ7kS6gJ5NptSigLfwwJ2jWOpSOZox33zxGRjHDTyG8OsGMDRjmwDrzXGcqdv3Bkd3C6JQ0ImqCDt5Fz3UU8LHF3AfgPo6DI1DI/2dhLIvqEaUWzJoO0luF2qhhTef9i1MQTaHKib6N/too7CgnYdgdhP/nAVV03WlqaRwj6XG6iI+HzeQCY4VIkirTiJjNg85E5Z+emRu/lSJPP5BT7ICE9yUzhkV61V34RYrQw8MVAh3Z4/JTC61vKELuCZkdHlDZ7gSaDRO9VdsNEdwCaJjw6KWpowMLaduOq3usL/sXHhCHmoj1i1mGq7FpanAYaBijXTB7sTC9umOh4cTURd5RABsx9y6AkRPdvCMFojathtYrhchon7jodCH/6pyEGcSJpVxmnfjFNKjWwC+5AI5VS9xMlZ/bQx96QRyxH1UPwhsqKvWvs2bdUcclmflXiLmyXSWA+QHb2ClMYkbRW7neG4XqLK6piSmSL9DQqVY03ThKvy4Q4dtmG/lJIBO3JQK+YNWCQSYYC9dkK+woY6NK2UTY/BWdE4mh6QoDmkLVF4F/7G8HDWEOEX6n8h2NX472NniTzuaACd4Lm1A4w3HCoKtm30GSZSXePLlO0MfInDxrPFYCWyOpPWnyJ/i+INu9JxY5m9PS+0oLBvBlg9zDwerArv3Zmk61fpu6XuLIveps11eKrU+mDsxlMdaBUTw5F2YTXgO623ajjy5dVpieRiOvTdGshYwSfulxza6TMXL+5ds9zDV3YN8Wt2lX3cPBjS5I4GcNNCzGNqjj6i14ltHXP6etR1548L9vBaVyYJaL1g11YhNhxE6CtlMirW6/BnkeNh4bfhlXqstaH6Mv510r8laRgGLdwXUUhhtvyIWrkTAZTRLSV0/Bf5tNJzuASrSPqWO61qEptT4DUZ6W3xUeAbPvT7I0T5appETsFkSe1UmHVIFFcC3+KrJxkNaa/DpVCaVsQanxRsDAlihurOQp530d66Gcu9sPKQZutyRlsIqnH89N6sz1+vu29hsCHZWN9xIfEJCtU7u7M+Zh/iz2CuHUB3TeMhyCkryAdBoepc1tktEie30acT6Yre0+PjoaLnobB4pP7ZfbuqDtyQarv7g8B4lxZqoY1C6hhzqOP3ucDQSK+fIu95PGAgdVld2ON/EtRiapncA2xxvt/SzBKkNAi456IMceJM+EtCTV/n5Ev2J+vBpo+r58VNl4J7AgcMNwBow8AXhKEeCr96BPXw9Kz46cz/zaKnL+f76uHTx9Sz4qdLwB0B1B3g2f0OdS/srLXcrWMZX12ac+eyqIflOphITo+f+nRmvSOCiny5M45V6TMGMBKQnbUGpD6Ef2WO585I6uP5GaDUnfaOWOoOYNW5DET/GwAA//9nCJVGKHcAAA==
kind: Secret
metadata:
  labels:
    exclave.dev/state-chunk: 03e9f866837f3afa568f0cea
  name: exclave-state-03e9f866837f3afa568f0cea
  namespace: exclave-system
type: Opaque
---
apiVersion: v1
kind: PodTemplate
metadata:
  labels:
    exclave.dev/digest: 23x85a0y2zqw3
    exclave.dev/home-uid: 9a9a4c45-c6f5-4bfa-8857-5184720b4e47
    exclave.dev/link: hq-to-store
    exclave.dev/namespace: shop
  name: till
  namespace: shop
template:
  metadata:
    annotations:
      exclave.dev/home-uid: 9a9a4c45-c6f5-4bfa-8857-5184720b4e47
      exclave.dev/synced: '{"version":1,"labels":{"exclave.dev/link":"1ehp7xwjbospo","exclave.dev/namespace":"12skb1lcj2q6h"},"annotations":{"exclave.dev/home-uid":"1jcrsj78xiz07"},"images":{"till":"xwp6em1uibp3"},"size":"10mnw4zt8gavc"}'
    labels:
      exclave.dev/link: hq-to-store
      exclave.dev/namespace: shop
  spec:
    automountServiceAccountToken: false
    containers:
    - envFrom:
      - secretRef:
          name: password
      image: till:1
      imagePullPolicy: IfNotPresent
      name: till
      resources: {}
      terminationMessagePath: /dev/termination-log
      terminationMessagePolicy: File
      volumeMounts:
      - mountPath: /var/run/secrets/kubernetes.io/serviceaccount
        name: kube-api-access-cx5ht
        readOnly: true
    dnsPolicy: ClusterFirst
    enableServiceLinks: true
    restartPolicy: Always
    schedulerName: default-scheduler
    securityContext: {}
    serviceAccount: exclave-default
    serviceAccountName: exclave-default
    terminationGracePeriodSeconds: 30
    volumes:
    - name: kube-api-access-cx5ht
      projected:
        defaultMode: 420
        sources:
        - serviceAccountToken:
            expirationSeconds: 3607
            path: token
        - configMap:
            items:
            - key: ca.crt
              path: ca.crt
            name: kube-root-ca.crt
        - downwardAPI:
            items:
            - fieldRef:
                apiVersion: v1
                fieldPath: metadata.namespace
              path: namespace
---
apiVersion: v1
data:
  PASSWORD: dGhyb3dhd2F5
kind: Secret
metadata:
  annotations:
    exclave.dev/home-uid: 8199749f-fdaa-4d72-87b2-2d051095a1df
  labels:
    exclave.dev/copy: "true"
    exclave.dev/link: hq-to-store
    exclave.dev/namespace: shop
  name: password
  namespace: shop
type: Opaque
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    exclave.dev/fleet: upgrade
    exclave.dev/link: hq-to-store
    exclave.dev/namespace: shop
  name: exclave-default
  namespace: shop
