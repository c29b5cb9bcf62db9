---
apiVersion: v1
binaryData:
  receipts: rJT2Wn7A1Um2vADp59WYRbhSJP+nEdnBwO/FTIdgZGHmw/zLU+v+I8T7/whG0ZVBPNerA5xj71c73hRJuHilj3s2kHQXW2eZXfbYQpoLpJcmccRScMtg9eYMzaCkNxIjJnBkHWLfKBfpLUdefzu2H/D+IKqJUsmDa9D1eBCJENej8VH40vlnd6HDUcr1K22LuVvvchoOeDOJ4VzykqibkVZFj1z4VhCxT3ayMZx9JM/Vdd0tTJ8eVSzZTdxwtYinQ4FQ2cg2dndQigZ1TyikPyZcgConHyTXRLfYIzr2DuED3nM4fC5r5cmMWCGTaVNjLhac5vIqmE/HEIqGtBOvtVu57TZqNRUvQr/5zdhPx5e9vqWtVOOpWVBzC/52Oy4HA2s11pBL333fohETeSiePYmd7DlrkA4ZQRJPlL3UF2cQU17nZEi+Ic3y8eVCZ/wzBvselH9EAH3hQZTRyLLlj6DsDmAvL5m5p7RwlX7G8b/lndwMHWAzqcdYZpcEdLhJ
  roster: H4sIAAAAAAAE/wAeAOH/W3sibmFtZSI6ImhxIiwiY29udGV4dCI6ImhxIn1dAQAA///wgtTNHgAAAA==
data:
  chunks: 9b11ce2b1069859340e63535
  state.json: |-
    {
      "version": 1,
      "fleet": "upgrade",
      "cluster": "hq",
      "source": {
        "location": "http://127.0.0.1:37671/fleet.git",
        "path": "clusters"
      },
      "revision": "main@sha1:9d4b43928c89abda6d0b3e00cfd705b72f33e349",
      "taken": "2026-12-26T08:25:20.504665854Z",
      "renderer": 1,
      "settings": {
        "delivery": "Push",
        "drift": {
          "mode": "Repair"
        },
        "prune": "Guarded"
      },
      "status": {
        "reason": "Ready",
        "since": "2026-12-26T08:25:21.206638856Z",
        "written": true
      }
    }
kind: ConfigMap
metadata:
  annotations:
    exclave.dev/owner: upgrade/hq
  name: exclave-state
  namespace: exclave-system
---
apiVersion: v1
data:
  link.json: '{"version":1,"ready":true,"since":"2026-12-26T08:25:22Z","busy":["shop"]}'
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
  labels:
    exclave.dev/link: hq-to-store
  name: exclave-status-hq-to-store
  namespace: exclave-system
---
apiVersion: v1
data:
  steering.json: |
    {
      "version": 1,
      "home": "hq",
      "rules": [
        {
          "policy": "shop",
          "namespaces": [
            "shop"
          ],
          "placement": "HostsOnly",
          "onDisconnect": "Keep",
          "rescheduleAfter": "5m0s",
          "scheduling": "Home"
        }
      ]
    }
kind: ConfigMap
metadata:
  labels:
    exclave.dev/config: steering
    exclave.dev/fleet: upgrade
  name: exclave-steering-hq
  namespace: exclave-system
---
apiVersion: v1
data:
  chunk.gz: H4sIAAAAAAAE/+x9e3PbOLLv//spGNStUjIrKck89s6qKuXy5rGbO5PEZWdmbh3HdQomIYlriuAAoByv4+9+6tcASPChl1+T5Ez+UCw+gEZ3o/vXDaD1f3/7x/f//59vfvrp1a+vX/y//f+6ZLxIfxVKpzJnE7Z8yobsLM0TNmHPZT5NZ294wYYs5wuhCx4LNmHiY5zxpRjpC23Egg1ZzhcivG6EUGk+G81/Z0M2E7lQ3IiETYwqxZDJ03+L2LDJZU/PCTecTS6Zb2L8b01kXX7Io+gDW1o6P7BJ9HRoL83lQuD7Bzb//QNzF1WZCY2rx3goiuh1/PvACpml8QXufWB6Lgv3Dv59qEcZvox//lnbXBSdUEf494EVGY/FQuTGNvovqY1+l2cXjZZl/iLVscxzEbvnfhKi2bkSOp6LpMzE/tQIZVv7YfFENxpyz6T5zD7wLxq/pesK/518yK8+5OyqV4wLYbjnccZPRabBbfExhkDHiVg+jknobFKJgA0b96eZEIZNWFnMFE8E+snXiR83db/iXF1d/WWN+r2tVK6rYV7zdlIup9Zhu5v50R7vkBUyGWkRlyo1F+Oz8lSoXBihx6l8LPKpVLFgE6aENiqNjUj6OGTJvxoyXYiYTS535wRUlw3XzqVbGe5VxXvqcROhMhE90jJS4fK1hGVbvI6cQq2eSw2l9ZSEt7I0P2MTNv99ZOSo74FcJmK0AB0Ttj+bKTHjBsNpih49QNfZxLdeNdZ8UGo2YVmalx/BKZmItg59jLMyEaMk1aosjDXLsJzrH58quRiJj0aonGejTPJkdMoznsdCoUPXgLV+Y/TBl3bCk1wn/gFzUWAIy1SZkmcjkJ4JE6iBe9UNrlZhZniaG80mx5dMTKdk4dlbeeRMGhuyM3FRM4dsjeuFXZ1s0KsjESthwIDKJgRstrOpUlRP4bk4nUt5tqsLctOm6nJ31avnTJeUNQO4Gnruvyv476Vg681jRWDYJAmz4kTBtT6XKtnOUFQN3mTEQZcduqAsBsDghfPyB/tHR7+9O3wB9Zsrec7P+cUmE3Mk1DKNoU9h+57Rq3SBz0QO/bmOCap7vAljPIWekjXUg0/WL7BCKjen8DybsFqpcYtNvv/+uyErlDQylhmbsPfPD9iQGa5mwhxIZdjk799//93VyZBpkYnYSMUIeBUtq+Oab1JZa+TzrNRGqNcHW4pnP45lSRxHwyv8f6WnzV53hIzVfCW9qDveXVhNoKPnXAG0WsvYndPbCHLTDG6RvAuv4LZGTae1k3Lz0sgFZOTU2zHuvTwTOZtMeaZFhSCbj7DhjXkL4ls+t8tgPNQa4RoG3QWvlcj4RYuEnZh8V7oJ1qzkXx/VuzGOJ4tUIyBUYpZqozhQyPjsR8K4YYT4pjTcpPnsN+tqn1PsUNrnu9O7tl3bMvG2CNndFnTV0VN/NfRG2IKdisZDsUzFuQulcQ/B9MmQxVkqcmN5g2hL22mPPyGWAMlsYVKGrOBmzibsMYXIjynErlzB1dWQTXmalUocUJzLJuwVTzNMWW7ieXXx5e9luuSZdYqOCmCHcSETHcJDJ0Wy4EeBB6HmXn4slCBFwXAvHcIDZqxDIs/6MfUyZLJANkAqNmGvoSNLnpUCr1P/7OTq5MqHNUF/V0OmRJovZUy6WI3j9fStEIkAwqGYn+AnL9J/KlkW+MYggTrDQZeWT3HREpJKe+354cv99y9xXQktSxVbmsAOXNSxJFxcxY4Ju4JPTRPxksAuMPZbmQOXmHQhZGmORCzzRLPJ0ydXw8svSk2eyzxJPWsumajEzCbswZzrh5JSOONKtgmChFTm79OF0IYvikfRh/LJk2//Zj8jF32QCkwcEnEsJEWq5LlSLxMuFjLXwnxd2smLgvRrew0dsl8OXvSpas2h/x0K+3qW27QCadA6lX344KESv5dCm7Gf3NUf0bNn0QCzfPAo+vQpSi5yp9yPxsDg4z1E6Jj1Y6l+hal6OBg8opcGLR3fpo9oL+whmoTfbH9GLIqMG+G+7hmZwV7CTFUUHJ88GouPqTb6oRlGZrx3Ji6qm6Arzbel5ngwOIkm+G8YffA4PIzNP7CT1jjNeM/G9+0ujweDYTSoQ/7BySPnPRDf2XEIPXJB/wiM1WRFSYDrTYABDpMLcV+u6a00Le/kYxQXYX5BfgrOJ/SIn6XN+RY5oHY2uIJWm3DorzxLEw4kuu+hq9OnTowJLRotZVYuhN4h1LwVUry/BPTrz753s81O72hObgpJG2MLsgg0wdZZSG8eSy3U63wq6Q9467E2XBn9W2rmDwdW9ScOv3Ib4k8cgW5iVF8RoozaNvIBL81cqvQ/Qo1ngGgwV5UtfjgohNKpNiI3VkJxxtOFHjwi8EgYtLKyeyCPLoV26NE4nov47OEgVoIbMXg05lkmz0XyMLBFIE2PuCF+1RboucwR69gs5mWFAw+xlrQVrvwGjrcXVq502u0BQyXb1ywTgPx7ufNYG25K7SzS0s0EC2vb2G3JVcpPM6HHlr9wefU16/BinY73EpUuhQo5Sz7PvtWAYIMm0msjQ0ipoUReXdqq0fuiyBOne+NB9NeAVIgQEl0IrfkMDoZHuDbQkaUxWpTaRHO+FJGZi8iOx91r0B/xPIlkLiI5jVKjI3meRyAaDFeC2+XHV1KdpkkisKy2DU8fyix5Rxg5evAsysssi/YC6h2jodyHYgrO1kI453q8V92aBHeab433yjRpCOjBs2jQkkbdLL3sm10xefpauPmEXUUDMRkLg9Wc5QuRJ+GU3ULCpyKaSkUCpNENAX64lSAaj8ycmyg1EazWzYT64OGgWLbSpqeyzJPR6cUolrlRMsuEGoCCetC5NEITtuzqhI2O7Gd0ncZllrxF+4jv188EIKjoPDVzq+S5sOxiiKs3K3k9HDe7WlDZO7bxnnVrUGmC0n4aPOo+YodtP+3DNGHCJ6dpzjM4i/UNBo/Z5uznikbleS7UoZgKJfJYrG+5/axt2H4GMvZigLN5eCYuhtGZuOhRA7ANdxBzWEa21ElThkUkBI7bFrIWAulUszM06UwrQYU441qn01QkA99rmgdNeJI3Den4TFycoPVW73S9b35GC34R5dJE8ZznMxFxq2gDHXkluYHO1d5fl6eHLlHTMILgg3WICLZqosmsWp63o7mt3NN2La33V9EkouxJs62aqFag1XqWLPjKh+s26bk9LGTzmXgONWgPmJjklGWwUoYyzy4iJZBbjGROXpQsrA49paVHD8mLztKlIPNCyhcZ6YVvjfCc6yi3KbI+x3oyrM0Mo1XkMO20BqGWp3ZV8eEPTzAY+BW7wn7GEPv0NrMiD9ACWHpQxw92pN0Wycw5ywXW12/Qtw4F9HxtFumhKkg553rFG64HP4fGezzPJZLvMq8TA5dXAQPISKxore5/hwa9yehfrr+VAMnJzummjSGQnPnaAjVAVTuwzzFKK7jiCw00SMjVujv7WVvgFTNIJmR4bRO1dkGwMDt+GtP3SWTVun4s1OrjPW+jyKEtZRnPhR5NpRqchCZ/DOjF01w/bHdapglBSHTmLIIewayNeJ6MzFxo4YRwMqxi5LsKAU+AtForC4/FMo2R22MnsBONLA1eaGWFe+LLFblggN009iG6jw2JPz+l2Nu5ZtvdgUyglWsDycCFIY0HyQ7gb7vRgpvKEOEgjPTL3G1kFED8kBDB9crBV1fgNbdvFtT4fEGLyFpPBuPBo2gvGnzTjCnx7lhX3qT2qHQj49q8zhPx8d2UGgBdzUfq5APpahjI9OBzwkkkf+s86R3EMkPreX0sihm1AjGt95gkbU0Opj+LXbsdDPCerbrBPgMM7NaXgtflAr23u6sEHNl1N7TP0bIT+HBQAshjvEcBrE1VHIrpeA87FkLrSlP7QCYBEsIgrR29l9xZ23C2bNtjYrfLfpHOb7Rwre0sVwCeNn/cmzWrZ3mZJvCK7SwL9Ro4u5t5sUZ3mKTtyJ4sB9dnMBYEy4kDBMvh3BqWYxidz9PYBv1kYYSymbEs1SY6vYh+ef3iWtalo0ltRWplp2pjU6ZYO+/ZrnNXCPKrtDJA9jbCmFxW2GXlor2HXbef36/lenOzQPhmM+ZxWzWqnPqQvXj588uezRvfPP7G2YW1YKaecOdcvzvPm4C3vpvSzU+fgktYcDmQSfOiErk45xkuVoEWzGgXTHuxVFia1kSQqDkeAPOI3KR2w4vbfIUFVtzAEgpthAmux0KZdIrnhfaXT0CEf6Fac+nvNkBnnQc8gY+Aj/yXwFLpsroartXUvCNwZ28FVwHyVmd/V4Gmc5UaYU2d9WXa5hdirlRt/QLgSdvlIspMrrB1a5L6gYhrafqkvg2K7Gd9e7zncYbPh7ZiGbgwgbRxM5KBktQsw3yC+Oor9JquTkQ0Vz7IKwSs2QI/tkdd9+RFjIEO6ACEpjSi5TfoJGX+9KlvpaMxQ2qaW9mtjlauDBVwsqLC9JaCjRzGO03mVnpGFIXgvCnFqgeLjxBZmjrD0t56cSYuwI2Qdn+qobUUY8Z21wQ9HmyS2GZp4EGleeN7I6tv+g2QwEvCtTUsJLQXzoakeyQBbWcdZQexDBdOSrcPJCIObzkvr6OhFe/Aea+21cWNmoTYiE7/NNUJjQ0OhMJstFPD59Ru0uKW2r2KJmuI7KdvqzJFZP+CVYMH2DUULu/3nA2y2gklT/OAZ602+1SFzBGWAWQh8ohHSuSJUCKJQDtSwwupRERdplsvy9XiJ39C1gm7TWm5ZJQJrluywBNe5MHLQi23tqNQ25/RMgFsb1UxCuDKvkT2tmZV06GmVYbVqwIOZDUCMizzYtD1FluMJ43FyO3IsAEoArbeyAFCWfAzrMzYEz/We2KcsT3lEZ3LMkuiaZpldsmQ55Fre4C0Pk4IIJu1y7phgBBoBBSz0MSp5RICJwpSrxGj9g4ZwRKFRlgqpp4dZOBKRBS4QCM5ci07D6zpKp0oNgiVXAsEi2l1PKgO1wDevXRH+LBoMzhpTmmd/kd4/0Rt7PkDf68PGj6KzNOTHgA10JGLfmmC0v4I4gyW6eiIT8STBJu6b8aIBIedl0JdOCT6WORJIbG1Jktjx55a8PVsTsSUl5khxbA6AEPrp7C90mtg+2cEAOagkS0m5asfXjtLeEJ6gZmxf/Da7iBQAx0JP5YteRRsuwnQZDD8Gj0TeX798tMnP2J7ZbxXyKQlaVoFTothlFLcUHuh1a8Q4tgefiEBOajQk9OOED811Mwp06EsjUhoSw4pGi0N0gQjY3JNFav1xAEJt+lshbo8CEKNapqmeXQ8cKfcF7zQmHOxlCpJ8zCiekzeRA9OiFtrFM9RggS3a3XQVDisSLewYC16KCie6KMUL7omiVCkrF1vIyvd0SCaRNU1BAzYVtXeJ9WQT5p7EOZ4F9mNUySlnvDBdkQAzvs+8oYrVH99StrHlT1piPImi7g2bP5rNHiMjL7vxYu8+qPOVfhb3eVR//KqDQZ1G8GsXdMMBExqG/rwoBHsUeq+7ow8rAHZvj2ngVgy8zjzUWgH0U1/D7jT7aBqBVpGXcDY+KbDli1sbAWwULWumtdqjfv1IG1apYcIcvINCujKLXdPeZtu7zW1XhvA7sFjsndRuF0PLGzuxAsMNmbpaZonaT7DW24E9gCuf7NmrPXaQI/w7yskhlIDHRQZWAg8QP2iw+0N+Ve95Abg1Yjqa/WjWzZt0uFqjxJAoE4JbCRlP0MTvVL+nz5FgbO3eh9Q4rz/OjLaTRNaXek+yHwQxZVjoGIIgDXQWoZCJJSNvL/lvXN7FvTz37Kx9ognJurNUuskFiuOCVSwXo+v9si7u152dPwzEF1qtL1Gmxauu9i2blkFi2ubE+4rNhks3OFfJ3BbOMgd/vVbDtYm3nUQzuy5VrphjH2qdk39D9pJaj+9Ee59lADz+TCwyf2PuQNWchidWzP+7Fkk7V+2F/sZnY/36OSpve/+tvfsJ57AXKS56o+0uqe71+079hNvWn/Seq110T5tP/FO67iH66t91T5vP/FW49ywe6d5zT5rP/FG86Cre6V10T5tP/FOeBh6vFeqzL3WvW7fsZ/dN92M6n3b3WunMPOIJhghXbc5laIVxHfP96PTMk+y6hiA17JVOPdO1i//YXFE7bq8ZYDj+EMOLdUU+ZwfjKLFhPjLEUjRz92cXaIU4QXQEqtL/rT4UVuZfdpOhf2j7IXIL9g9ywm495r1ItaZ6UbNhV/dXoW8fdbt9mSFYbBmSayus8RDjbG2N7z4/dmkKE2TBdUhe/Rzbw06NN3uH6UNaKPFoZjidfpbGGTgzSucwrCiR40unPhiQ3fMHJUG3Ap5f7mCUIVhOWhhrlmooHsaNCy8gqOgVygLh8KCLUXFSOwew3CTiSX1D9VSGLb723p1e6q56QgkGN7YG9FrP+xTn5FI3N6cxnzavg7SF2c7+oZ7v+YDyCtwKH0EodSK4v02hpzL2klPgRtm2WfjnByk+WL0quty/AgCVemd3v65nSd4UeiGr30hikxeoLarw2QE4gO9sRGcuxlcJ6S5C6fX9nzX2MtTi0mxYoQBy5UosjTmqGzT42Rrj863LDKHplFjSswu4NhxijLNZ78UCcpsku/+eFQqHPJ9im36H3/J+ZKnGc4xs8mTukbdocyCF3Hd1dKgRkRf4dtdSHQV+fh0muapIVKRiNsPviN5nCqRvChR5fDIlr5M85ktVeIuv/wo4pI2/U8uqQUf3L0XagFMsDVawRaLJlB5IZHoMi9RHISyTLbmZr3ehSK1ElbJHlMHOGqXYbKlSQFqTiCaQib7uUnDYRYKpyd3GOcxChkmvgmME2OnKMIPHhdaiHAH4RhZyEzOLn6iEqPN4YJLUGxoxLlIZ3ODkkxP7Ojc2RGBGqnHl4yrGSTA7IQ4GTKRL+ksGjUwYQfvXvz32/03L61lKcUrJWko01RkiQOm9PeBLdK1cFpHeQMGDHsZNvUatRqpANamhuwyDKpz2RKMJ0OWLuzBd/GRL4oMxxsWjx2WnVCNtiydivgizkj/CyWOjCzAZp0JYf/wFaq+A2UsS5ciF1ofKHlK77jo//1cCT2XWcImfxuyuTHFPwWV7/aVyOaCZ2b+HwYMjIqTzF4AwwuhUpkc+Y6ePhl2ymP9UNt5y3bbDORwWcvngFr+O5W7dMKorXyr/iWyvJVg7Ys/PvnxaXXKzpHXqZvZ/96T6r2FMCqNMXvaHdIedZ6kG9iH4ffwTwmeXGzFvn7u+fULCrRgg4QG+y5ZXJRswn54Age1EAupUA/u6bc/vkkZprYvYv1c5kZ8JJFStYwDlS7TTMzESx3zjFZFq4qQMS/4aZqlBrt2JpcsUVCqY7b/888MldswFhQ/P5TSvEoz4RwklX4nk6wWbqH1jd3A6Oq0TNgrnmWnPD57L3+WM/0uf6mUVJT0FDlsvdu38HOao/CeK1DZMwRV5vv6rcxBge0XXiqO5aI4UHKa2vmA3Rdswg7LHAmrF3bbgeNKWJWzFc9ZDb3Cv06xmqJogocjw42YltnR1pWL+yo3bh2kre/eWyLIjAwvKYuzF1ukbxAxtUPyamL00Y1JuhlLFDJ5w3M+o/r5lSoccMWzTNjdukV2I7DRpc2qPgnZSbf7zJDdADx0m6Mu/wQQHjf90QCiX0C3DSKoFzZko5Hb7/Ls/zwEgHh9gCXBESUhnoWJJDyKczkifwYIkwnz7OmTb394sgKI3C16wPyl5cOMYxAoA9DrkonCyhI4unt8K7nI6vwryitRRT4yQ9ZPPW36qe++/dNN7eqmSOUaSSRYnpJCqaMgxvLerxkx9axpqFMej/0WA0ICfkMfQUycFsQPxditg4cyC/bYON/if0KgQdX2qa3rEHCnvm7dsFCltr9aGFjYOc2DeR1gt2NGOSNFZYSpiOdSqFNMOmarmQFg0cHturot2m0fBuo0q8tT/OIOj2Oh9drmT7oFy68jAGc7PKuAHb428XfGtFr2HXlghxEuVuKdEUKE6WdDdo5CzWzIqKZun8zxakNt0N5jGyEiEyUTUX3FfjyvRNYMwDRTD/0lBxoNU1ONNnoo3aIdsRT4aZCQGKfRyLGaGMPlKP61TWOdIi2NdnsIHHY7W8lbVzbHGTm03GCIu031bcTGjruccTMCeDtsGzCU5jnaF+EduooMRrMzWqe6Rvuu/1F/P11x236GjNLjlBPqhD23YB+6Xusr8A/dQa22EO3d8h0NEH7HOe2ex+1qVpPVQLbuLiRTp1i2DUOvow67++s69PQa7SldzeR1i2TgqJ/o1WRsN91EsMeb9j8Naxn1GqXKHHvLdxvOt15obflgB8zvyw3XdOwu3ObPsMDRrkw8eBH1jQ6aIDNxaLcL+No6CGlWYVr8RhVVx/E/d7M9oMUahkVZsNiXHhi7nJX7bRU45+ZP5WFwLZHgiVV5kzvVkB5a7mzS37N6dIZ2Z7rR19OXrhhdT3aH7vmeNaM7tjtTjd6udtGNbgM27fKHWAvvbz9TVVgPEO7ELXiOXNMV2JWFO5Jo4MhWaIvt+AY7GFZ61UamyBFyU1CwaRfYNswcrvvFIA8G4c2xljhN6QweMGCFvGd9UbuLa7uhX88ZQ7TW6MieOcTlqpPrttdBsZYlbQzb06MdlkOnNwgsnKjX4JmuzhnD43kLEN0uCHFU3VQB4ec3otLe4azhx3YqWUm24w9GtFLQ0ChKDSF3P5XqnKsEClDplpV0pWHXRpeOp2tG1pE0+PfVyLlnMGt4saOUfYjT6aQ9lZGrqc8YVXXxgjC0knQ7i9xpy57lwalj3KoUZqsGKv30lNvMZEPabdpX9DcjC+tMUZ0qrLJ396mx3r3fNuBxk2d3g7Qa4tjZtsLRX1P9/PDbknNFTHC9UpMZiY0SU3U620nxdh0K4v6g+IsbeYBiOrPmsxHfNbIcPYMJ7UybGaslfU0sYuXqjMDQS9TPyzuQrNs8ZPU5kCpGmom7TWZde15eQ7D94+nI1rFjtVwxC737D8ywETl+zHXEixROQqgRlg3r5cjwtU2A93aljJ8c7Yq3R8+/FBDYFH4oQRpq12b3jLXvrRXLyuskR7velDBYE4TYA2yA19ZZ6270gje8ZpGKELCk8tWpJAWq2nP2YZs2Wj+3YH9eAl1VjVmT03Ildv1yWCXON8KZ/o78kmkIkXZu2nF2I9Vddtxk0aeXLRUsavPjJj05aVbW/j7mfyew+YK89s4GoG+wN7EAKxXyLjSwUrkbIfE65xsOvAofqKJF10vYhMZd4Lmant1ReVP+t5Snum6+0mEYcDVAT5Zxn2uasmY+yF4RxHQQYW+q5fZBQ03cTTUDfv9OEki3rCvdjNw1FQcDbuQArAxXCPiPMCg9FH7xGtQzpjXTCpHF7epPp/+vVnt8guRzc0jdkKOm9F5VwXd7TQ2wXuvejQZC8z8+w3TPfqcza5tsb/PkT7MBoFXLKJxWxKtVEBY37yOPVZN2L7Clf1iruHL72tPX/zWtzoaZ0IpR7gK1UN7Izr8Aw/fQ9YVhlWagFCoHjbjrtnqG3PfWnwAmmO4dBnUUqS/98LVrUt+YO5y6fbPU7XZHo9RtwIpzhxgKG//5zJ9vaGzNOTISt+gXg13DtcHZAGtRcetXmZUL8fJjwWm1wR+9pnsieW8rNNCpcV/hgkqFbC7KhWMJ9AscOIjAs9ImoPdnMyVmKBEyZAdS4qyw+zkOylGeDLHl91dkmCWKgm0/8Ju6yA05Hwi9UHKZYklGKDZh9peF9dg5EzocgiMXYKfz3G9QEnjCfuOpeSXVq1Rp81zmulwIxa6u/vI/AQAA///XGi/P1J0AAA==
kind: Secret
metadata:
  labels:
    exclave.dev/state-chunk: 9b11ce2b1069859340e63535
  name: exclave-state-9b11ce2b1069859340e63535
  namespace: exclave-system
type: Opaque
---
apiVersion: v1
kind: Secret
metadata:
  labels:
    exclave.dev/fleet: upgrade
  name: exclave-webhook
  namespace: exclave-system
type: Opaque
