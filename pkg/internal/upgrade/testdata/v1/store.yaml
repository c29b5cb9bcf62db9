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
          "onDisconnect": "Keep",
          "rescheduleAfter": "5m0s"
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
  receipts: EP2kMjeOOGM4UYesYusS8fsJ3qXwk+NRy9WvYmCLnR9pBH8N4oWzqVrwKUwwcbdRaKBlZH+Rmeu9L/RtWvSCsVWpPJc96wQxTdioXmGebBlAtz6/mzTWyRkxTcbxZ0u9V186thClcv0OhFga9IcnAYBIWD1h1JVf+m/RxPPfi6l4kSKfSmmfX06G+cq44JyvQHQeZz1VsWsggB7/CSCN9zuXelwNJkF5Hzglse/xJcfqE3lrE0ug33anDr+yUr2XiCBel+HXg0VG2mTO9023Ydc+aPYYutNZNGRyIKE6v1saC2BkvOhJHR0PDwDDTSb9VgzIwSXAnR9Qd4s3ulqUH4WVpgJ7CcPNHC1PXtt6xcM=
  roster: H4sIAAAAAAAE/wAkANv/W3sibmFtZSI6InN0b3JlIiwiY29udGV4dCI6InN0b3JlIn1dAQAA//86WgS3JAAAAA==
data:
  chunks: 9d62b387570cd7e0ad029d72
  state.json: |-
    {
      "version": 1,
      "fleet": "upgrade",
      "cluster": "store",
      "source": {
        "location": "http://127.0.0.1:36443/fleet.git",
        "path": "clusters"
      },
      "revision": "main@sha1:e65880d627620df92c9b11adbc4decd4200769c5",
      "taken": "2026-12-25T17:54:58.228473139Z",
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
        "since": "2026-12-25T17:54:59.042423309Z",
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
  link.json: '{"version":1,"ready":true,"since":"2026-12-25T17:55:00Z","busy":["shop"]}'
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
  home: '{"version":1,"endpoints":["@home-server"],"ca":"@home-ca","token":"@home-token","issued":"2026-12-25T17:54:59.307643735Z","expires":"2027-12-25T17:54:59Z","accountUID":"f30879fc-8470-43c2-b484-9f589a10639f"}'
  host: '{"version":1,"endpoints":["@host-server"],"ca":"@host-ca","token":"@host-token","issued":"2026-12-25T17:54:59.319371437Z","expires":"2027-12-25T17:54:59Z","accountUID":"a964997a-dc9a-476e-a21f-79c705526886"}'
type: Opaque
---
apiVersion: v1
data:
  chunk.gz: H4sIAAAAAAAE/+xde2/bxpb/fz8FM1iAdi8t201TdAUEhm+S9gY3abx22sVFbCzG5EjiNcVhZ4ZyVMffffE7M3yTkmzFTlJs/3Ck4fDMefzOY17q33/514/vfjj71/dv3p69ePn09IbxLP5dKB3LlI3Z4pAF7CpOIzZmL2Q6iadvecYClvK50BkPBRuzSEx4nhgWUCsbs0zFodAsYPLy3yI0bNxHNOKG48mlEjxiY/b96PCA3fYONheGF90TfikSjRfFxzDhCzGKxGJ/kghh2Jjl2VTxSIBOyucNXvBdtzi+vb39jz7e1gjsRt7TS23E3GmDjcv2JE6v9mZ/7Bm5p41UggVsKlKhuBERGxuVi2Aj1YDO6N+aDHFznnreOVtYy5yzsXcY2KY4wrdzVhvwnLlnpBf72KmmfJQJoeJ0ah8Sm7p8NpNzgQc0KIaF8tCAUVwvNKs81Scy0ngEscDQrRt6JjWN3EODRquR0YYbR/44NPGi/iyT0ZkIcxWbJUY5Z5dciyROxTmrj8anIm0Op/L0NenpnP2DWCG+wHWY5NoIZcm1eVEiS+KQk0iH9RFSGUFD40qguYwKrqdTJaYkRP2VP3JpOIYpdZA5ZZ2zw4OmADqciShPSov8g0xAPJ+zVJhrqa5A6py9z9NUJE5950xOJonk1gYfMLpXDAdZYThCvX1Xz2Tm3sR/52SlXwtfHuiTySQOnfY7BLKEh2LulG9Vrd+lybIxCs/i4zAUmrRqOzWez2OlpDr9+/ELsAAkkeD475zJ9GWsQ5mmIiQLn7N/CtGUQgmnPnE8KS37bH6grY497xaKuThPb89TxIYe/14fY0IKf2xMbsmCwtt740/zKfyYjesOCiZgGrYyaKAHGa/WzcWcNZGrNGk3ODkCdwxJTmN1uus1RtGnFpUD4H9PO3ceXeWXQqXCCD2K5b5IJ1JRPlFCGxWHRkQ9anLs3wZMZyJk45u7awIY/kLyi1rO6kFFEzZ18zueM7mB/ooICSWBBhvb1zfW2anQMleh+G/EL4egAoeOEUfXyXNPbbbHuQ+iHAfkhXfX6G3QlQSiNaSt9MZmXEWoPRDH2ZihYlmDvzOhFnEIDdXpOq4LNJdcKJHw5Talg/PTatQH0GmltD52V4hZU2QmldFs/OGG+rMxUgTFB2XY+IcfngYsU9LIUCZszN6/OGEBM1xNhTmhHtT9NijfjlKUmyDKxs+aL//2sv3ys6fPnjbf3TMhIkLv+93B6f2LgGmRiNBIBUDwLGvFM+iBjXtUtCFijsNQ5mlRVReAHAJO0U510D3d0YGmGnhb7OgZV6h4GTI6rO900mYWzQMCbuZdFcsrSJVOVgyPcLGNr/HcyDls1FTce3klUjae8ESLcjrT7MKCrXUL5h+3puiIsImu+yLEneZCzYBWGXpbbK7UXx/XK6TdBqS9+XSvmlJ/rcpaU6pUOaLwtkqkuiZJ/B798Wgea6xBKDGNtVHcxDIdXf1EpWJ9UeJ3nsQRN3E6PS5eOaH5StffMSPdW8gkn9PixKaa/SysbAvXdaG0IVstz865CWcvZBrFUKDNuOJjpgQpl/LTH7nQZpRroV6nE0kfYKGRNlwZ/T+xme34tuoea1vMcJuaxoVp3dPiK1xrz9/1zvODg+9/tH+9HeUGUq64LD94z597Pgoq3/v0yeO5mUkV/ynUaKpknu34/m7ZdcfPsP6hjUiNNWSY8Hiu/d0RWKYcUg50VDaNpPqdJ7kArd1ROBPh1Y4fKsGN8HdHPEnktYh2dncryEAEvRenpFfNkO0LTQKMcYri5QYzFSqUT/NEWN3yLP4FbOMbYxcBGtxqGjV9hzaZYS0olrbpxemr4/evWMB+O3mJDxdBSZde6ReZXaCEuf9wnVFkBJoXtwFbOJey/N008fJkwVXMLxOhR5mMYLFaC6ZkoyNrGV1q/cPF7kh8jLXRO4vAm3G9sxiJbCbmQvGEtD4XWvMpyiXuQfXePNfGm/Mr4cVGe+DN96yp0SCSCYOSuF0a+1mqyziKBKb2LW47zO7IJHpHq5KAXZoniXfkPSGeSrlICisE5ru73thrPXQi4inIRMu0ortr3691aXvCpiwU9WUfA8WzweGLDvcdHOutZwTuvuGrp4MMVF22Z+FUTFZzcSomGzBCZGw8sn/vCodjY1R8mRuhXyRca9i/jy+LnZ7OgzwOvoGY1PUOvvS4vvJkmiy9iVQe91JxHXhinpmlZ2nd10GeSPKOUZGwRkc8TaWh/Ks/HPmW+uhSGN6a8GAllU/FXgjV+BejGdc26g7b/8lz64LWGvbv5jZxA640RbvPoAXaHXcR2rrJyOU4LDc08pJ7nWQXRT7aaYcN16vkuAyRvl8lJiTZTl5ajwEzEx6qAF/TP3E6bShoAA8XCPcuoNN0vLc4WJGzq5yZSazXtQIwhUZClI2LVXdEWXZ78Ui1H7IKdPCXKvqsUF9HtVcZlrjaQ2y6b91ERVK1DQlg2rbVhVPAXr568+r9q05t893+d+xifWlTees11++u02ZYqp7G9PDTp1oTNsxObDlU9VMiFdc8Qc9uyrfBzv71OrUxlb5enHoffMQgkZo4pBDspkB+4NEDVMrt9lAoE0/QX+ii+wWYACW8UJbW/cPWyu1OhyIQ7I50fll8qYe5qrVeklc6oRLdPqq1olIvC3M+F2lUr8tptaRdIPKld61iI2wStCFGe2bGjRdypZaoEz15nXq1iE2Tfi/BDvJAOGyHr1ptWzNxZc3eBFY+Hh1VWZRGRQKt80OhPtq7XPoX9VSAJFWpDP4E81Ut9Jr+VUbI8r2ZoaYaFNDQA4roDaWuRipMDEH9fdoCpVma1Tf4pBL606d61i6U0vCQiudWOdBBZV1DjRyL7FamVsvBWg3jnaZyS5wRR3WcNX2yHAGJanRkaNJXWqk2pzGBZ0ZXYglt1HnfX8TK5Dzxm3TNSEwmIiTl+b/KM7vvK3wqOErolEq0EcL+9Z6Uz0ePxlaf+/naAxbsNG3GF/BC4clJCTY4tA7oK1lAW6/zeBpRoVJ3AqcmjzT8gAgtdQdDFbAtG9ciCQLvYcu/CScQ80+Egjda1ygmmNtQ3BDdQzxZuNi/Ba0yFNlIhGWPnSuxDLwnV2LZWOyx+/2juo0sOgHyOK3prEWzDyoeInUqjSczkXrcUyKNhBKRBZCR3lwq4dGQMS3LqTtN6ymfwFl87CbvkUISwXXLFuhRmLyKbhQBNo2jqK/fgLJuAB2nQrYErRahEmYosBZQMMusMV+ASCR0tYUOeeJQ7Ln1uT2DnQhU6L05AkahJRbunREHNntCTndCxruWeRJ5kzhJvOvYzDyeeo62rz2ifmfRaxUCSUBUyHEqu9QLJ5o7uCWVS5mnbvXmVExGR9gbKCOy7ztflNGgyI1JM43sSgauhEfUgUiOXHlnwZqp0plijVEptcCwcKsP/gt7MOn1Ccq7Vx+NUClPsMjgXzRdWsd/iiI/EY0j4Xq/PmnkKFLJQU8B5WvP7eeQg7oYniw9XhqfRxGWibdTRISjOwuhlq4S3RdplEmsnyY4I9gyfOXNbreAnlsMINAWLmxbegMswkDXI5CP/GaN9eR53X0GIQMv4RHhAp5xfPLag22F8rUnClk21FF/NVnhvu0bOBeXWx05iW3L6CiTUcvSFM/jLPBimjdUWWj4Fao4Ni+/UED6ZfXk0FGvnxoww/zP496pzI2I3KIuX3rTeCGsg1EwuSfEKpy4JOW2IAbg8qQ21SjdlCZX7lDXnGcaPhdKqaI4rc+o9imbaP+CtOXMsK6ut0fF/Cbgnj/3/FYtWJkeAEWPPk7xoiNJjHpHXiW34SbXe743rtowYcD+y99q9NHWsE9czoyc7jxeWaln+mAHogKumFFQNhyA/mbrSnl30ym/xOGvdLrz7ACAgl6KI3ed2VlnemqnzX/z/H3f+1t3Vl3YvlqrKFsGaR/p/LI4p1TPNRWNmteuIANBCLYDROhkcocLF+QRrCj2HTkEeuPKw3frcMQw/SPgSXeAMk4AZTTEp08V6TplWzZ+OCqghyVQmlB3YV7B2sGOxh4zu6zSwwQl+QYH1PKZh6d1m+7oFbcFGqBuf5/inXdUkwZiNDeDquUOcO9fxmkUp1O85SSwh5aKN0ttu6yN6hH5fcBimOB3IVHxiw40LgbcPJDnaXFaFsssEIrQV672lC3Y29icLLhBPsDrLSZHoUwxvdM7/sjfRfz6Dg7alATpz/l+60HCtXmdRuLjuwkRAF/NLitm9TVHFWrhyv2OVityJQgo7FoQ2JmU/VsP0YP2//Spvi1qcV/jxK0lrWKjTZqq1cH0QQYkjlsJsZLeFdUPteT+dwv9aryCEcz/v8ipi4qjYpqKg3o2jOGTY5DiWPekcv3pfQ9f0Kx2CQdn1Tnvlj6qzXZcfbBb7uylSJfsYbZGKq3AT2t8IVSjkH28HZKKlYc2kJWttlHSaxnbCxti9kiR3MwkWaYbJ5JeiiyRS1yJcM5AzlnTtD0u4x7W2u96dnP1yA+t04JbwGhAwprClbtWw8aHzYOzdKzmDZbkySkHz9E6f3TD3oI0ToWJ6RK+rGSCqzO/ZRE3Ag1z/vEsVzhSchjgy28pX/A4wcEVNj64DRhm3WzMThsvol3Ms6Qg0nvv7C4s2isKjE8mcRobYhVp8rj2HUVsrET0Msd1LLccHKfT19NUls2vPoowx4khyAYKZ+7s8Xuh5tgfu7GKfFUe7bKNV2JZAYwiHcIPbuZlQnGDs8vspURSNK9wQocykn2pOZGWCA21l15j5WeBQ1UYCHt++UfaY7uAaTIZHacmrouZKTERqhRovZwfboiM0xTkhOwUvgvh0XB//BiZyUROl/8kHTXFhZYAbCDiWsTTmWHjw4MDK50rZoSC6DeMqyk+2Cto2HsU6YK20onAmJ28e/m/vx6/xQkvUtjPSpIok1gk0amYQAr6fMLNjI1Lx6VCit3eolapkXqN4+wbEbJTNhzTen0COhcBi+f2mJX4yOdZgrpsvu88a0ynKpN4IsJlmJATZUqcGZmBQZ0IYT+IUKaRZuOn4Iwl8UKkQusTJS/pnQmPk1yJ9zMl9EwmERv/GLCZMdkvgi6CZlbI/ZngiZn9yXAnCGf+mW2AwjOhYrr1Zwc6PAiYiedC5uasGPxZdb60iEM4vA873FT2OSHK/0XXCZwGr8XlTEpMhVv3C6Dl0rD2xZ8OfjosD4079jr3EvrfOyjfmwvcZYL3tAekE3g8iteoD+L36A+3Zpcbqa9fe0WZS1EXMUhoqO+GhVnOxuzZARLUXMylQgQ5/P6nt7GNuu721guZGvGRTEoHKE9UvIgTMRWvdMgTWkEpz8CHPOOXcRIbrPCPb1ikAKoP7PjNG4YDh5AFdwZPpTQ/x4lwCZJuylJIVnO3KPPW7gO7E75j9jNPkkseXr2Xb+RUv0tf4R4hHTsQKWK9W+N8E6dXumSnRwSVp8f6V5mCAzsuslQYynl2ouQktv5Q5Iw8BR5figlde0bAw9QiDovj6a2KzyIU1z5u27eNOyn8DFdhJ3lyJhClAdqB3FoCrO+s+sY1XNaqXZrDz3vzn4sXlE1W180oqAbvKPTxvUJeJHyXTTMZveUpn9K10xIKJ1zxJBF2Zz9LcIf33sVGl7eakZ11u30CtkXx0CVHQzqR/7+AQDL6ogVEv4E+dxFBo7CA7e25tfHn/7mDAuL1CZYP9miO8rx205+6JnQi/jnP4uc//vDDU2pDBTNQjHxdFQR8no1LwQfTOCQrgx7P6LZg84qgzaj2RP5AWjtsprWn33+5rEbXK3Kkl8HC6SDo1EIBM2F2JsMrV01RhUMXEm8DZr7RREmgb9zEgzQ5TebOarO8Iv8252w9J0jVJQ9Hxcol1SLF9iMVudg3ZmPmtltPZQI3cjh02Y0crcHS5hfm7zP6g6baQZluA6aGr67USsQPNOnUCCgLoS5RZ7MplSiIPSxg17hnhGKOfk6leQWmQQcLqg0yawg43lFt4LUGLXec2h26xuOSORRkgiaknZrrPuZpgaML2L8AOrpCDcOjva0P3TdMI4qtcdrmx+PSNGTw/ttLDRJY5sC8if7dL+ZR2FisIxDnerc3cbUU2bI0StjHCgMVE18uGsgEt2QwSSuuliE3D4VTVt5vvlssRTGfX+K3oRBJboqA7GZr1SXf9cZAj4EZ0u3FQwKj6y0PGAIeGRld2RAJHgQavUPdBRtdArZI/OygqJUJA7TtwNV6q5v4f25cOEa2jRHrNrXsqoWVaUBgoGLD8sGeiMHxlU4ExyKirmqIgNmbuT0poud4Dqg1soY9roPmMk3clx4m+ohPRQ3iVELrduUs40PfiFMqjWwBu02GcqZeEeSsfdqYe9CM5ZjaFn/IrIOLQ67qsxpvSbNCG5sBsmNXsNIYpG1id0IX7SWqrI2pmCnK36AweYBl7nBdPdzhwy7Yr+RkwI8c1IpxAxaJRBhgr12Qr/GhDk9rddPjcFY1jqctCjSHtBUG78LfGB7OGir8SuMvFLse/33irNDHHR2gkzz3DoDxRkDFhG0f6wwTqa7x81ftCnxFwEbfgliJrM6g9V4UbzF5w+lgPFjlb48LLRjsLwOsHmE+H6yK6N0ZpBtX6cfR3J0CvU+HnNCrtPpg7kavDrSKgRFIu7AaiJ02WjUC+eMCq+sQ33LI6pNma2hRWBiw3wNajn6dqJNjOrD+dsx1519t6pG1bkxS0GZJp21CbPxHWN/JZFTsm+FrUWthA7YRHeDxZVzocdoyD3XKsBXlEIgWYYQ4pHRX/jpNeSIAnNEjJXT8J8WWkhdX6BTF1wZLW0TJ5na8JiO9Lz4K/DgCff4M2baSJZFTCFlyC81twKJYCPzIUT3ZtxytXVmib1OVQmnamWr8VhO6NZgZmv8V+ryL9TatHO6FlW0WPaH1YUFbCKpJfO81rJ7amZy1E8364vWm5wcGFwYb+yyOlQeYMN45nPUJu008g7t2AN31rm2QU87ktoJCtYJYF7eslwZ+yL5YA/r8eKj42RYWn2kd676rmw7c0Gp7FQaJ8S5LmYU1Cq2D5tDK25cCw4NPgD4fMFC6rJ9g4/8b0BJqld4DHDW+3xbJCqQ0GLjn5ghJ4sL714SavhWMrzmebAabPqkeFzddDu4JHAjcAKAtEb4iDPVw+M0jqEemR8VPZ/y/LHr6ar5vHj59Qj0qfroM3BFAXQKPHnf6J0Qdz3iI5Z0HLXPuPC3qEbkOJtLT5y99OqPeEUFFvdyh85UAqQ/h31jguTOS+mR+BCh1h70jlroE1oPo/wIAAP//51eOWTtvAAA=
kind: Secret
metadata:
  labels:
    exclave.dev/state-chunk: 9d62b387570cd7e0ad029d72
  name: exclave-state-9d62b387570cd7e0ad029d72
  namespace: exclave-system
type: Opaque
---
apiVersion: v1
kind: PodTemplate
metadata:
  labels:
    exclave.dev/digest: 3ojak7u012zkc
    exclave.dev/home-uid: 13fe55fd-510a-41dc-8ece-0b946bef6d3c
    exclave.dev/link: hq-to-store
    exclave.dev/namespace: shop
  name: till
  namespace: shop
template:
  metadata:
    annotations:
      exclave.dev/home-uid: 13fe55fd-510a-41dc-8ece-0b946bef6d3c
      exclave.dev/synced: '{"version":1,"labels":{"exclave.dev/link":"1ehp7xwjbospo","exclave.dev/namespace":"12skb1lcj2q6h"},"annotations":{"exclave.dev/home-uid":"23t9wtmxr4x4"},"images":{"till":"xwp6em1uibp3"},"size":"10mnw4zt8gavc"}'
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
        name: kube-api-access-dgz24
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
    - name: kube-api-access-dgz24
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
    exclave.dev/home-uid: 63b61832-ab31-4fc9-aa5c-e5da009a26ce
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
