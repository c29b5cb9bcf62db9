---
apiVersion: v1
binaryData:
  receipts: 5ouMtgUKB5N6DyQUSgXtY/6PtmnzWgE9QfsbJPVTRa3Ib3uBr2RJ4RuE+raAqFhj6r3P3XfoFHc7tUZAS/p4Mcw4BDWeae0Xu/VIymjkW+VpGsw1E2FeQdb+scEAbb4/VHuI/gjGDBM+85jPUKCA/Vph7zdJIcnZApdt7CD/4utQNilmZCOn629td4rQ72trdBYIECXAMUlnYdqxdhu3V+M1veAtg7zlEesBn3EgLZW0hni32giFjXBXkYE67to7Ui+G6w7rWTWWrudfTMQ0QRIuJabP3c8hHx0yiVtTmc3e2csUrehqccofXH4woQp5Odt9O8jt7kEQ0X0pnmxvdxymT4jtrSxZy4CjcSpC3O3+NDrG28jS12RL8xnHo3uRqeotmk0IOYG8f5lAiZ3SJ63quLBYFnbZ8V9VDpiSrLmLI0c6CWQzu6lTLch7elApRka9pxpdfwH5M8qRJcXbZ1/y4e6raLmr0cI61Qbu3bGos/F8/x3b6z/Czt3oii2t
  roster: H4sIAAAAAAAE/wAeAOH/W3sibmFtZSI6ImhxIiwiY29udGV4dCI6ImhxIn1dAQAA///wgtTNHgAAAA==
data:
  chunks: 28c92afd0f4f1b86c48ea6c8
  state.json: |-
    {
      "version": 1,
      "fleet": "upgrade",
      "cluster": "hq",
      "source": {
        "location": "http://127.0.0.1:36443/fleet.git",
        "path": "clusters"
      },
      "revision": "main@sha1:e65880d627620df92c9b11adbc4decd4200769c5",
      "taken": "2026-12-25T17:54:58.21938648Z",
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
        "since": "2026-12-25T17:54:59.229363692Z",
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
  link.json: '{"version":1,"ready":true,"since":"2026-12-25T17:55:00Z","busy":["shop"]}'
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
  chunk.gz: H4sIAAAAAAAE/+x9a3PbOLL29/0VDOqtUjJLKclctmZVlXJ5E2c3tTOJy87M7Hsc1ymYhCSuKYIDgnK8jv/7qacBkOBNF98mk518UCxegEZ3o/vpBtB69a9f/uf44F9Hf3n5t/+///Prb64Yz5OfhSoSmbEpWz1nITtPsphN2UuZzZL5jzxnIcv4UhQ5jwSbMvExSvlKjIvLQoslC1nGl8K/roVQSTYfL35lIZuLTCiuRcymWpUiZPLs3yLSbHrV03PMNWfTK+aamPy7ILKuPmRB8IGtDJ0f2DR4HppLC7kU+P6BLX79wOxFVaaiwNUTPBQE9Dr+fWC5TJPoEvc+sGIhc/sO/n2oR+m/jH/uWdNcEJxSR/j3geUpj8RSZNo0+g9Z6OJdll42WpbZq6SIZJaJyD73TyGanStRRAsRl6nYn2mhTGvfLZ8VjYbsM0k2Nw/8g8Zv6LrGf6cfsusPGbvuFeNSaO54nPIzkRbgtvgYQaCTWKyeRiR0Nq1EwMLG/VkqhGZTVuZzxWOBfrJ14sfNol9xrq+v/7RG/d5WKtfVMKd5OymXVWu/3c38aI83ZLmMx4WISpXoy8l5eSZUJrQoJol8KrKZVJFgU6ZEoVUSaRH3cciQfx2yIhcRm17tzgmoLgvXzqU7Ge51xXvqcROhMhY90tJS4fKNhGVavImcfK1eyAJK6yjxb6VJds6mbPHrWMtx3wOZjMV4CTqmbH8+V2LONYbTFD16gK6zqWu9aqz5oCzYlKVJVn4Ep2Qs2jr0MUrLWIzjpFBlro1ZhuVc//hMyeVYfNRCZTwdp5LH4zOe8iwSCh3aBoz1m6APvjITnuQ6dQ/oyxxDWCVKlzwdg/RUaE8N7Kt2cLUKM82TTBdsenLFxGxGFp69lcfWpLGQnYvLmjlka2wv7Pp0g14di0gJDQZUNsFjs5lNlaI6Ci/E2ULK811dkJ02VZe7q149Z7qkrBnAdei4/y7nv5aCrTePFYF+kyTMihM5L4oLqeLtDEXV4G1G7HXZoQvKogEMXlkvf7h/fPzLu6NXUL+Fkhf8gl9uMjHHQq2SCPrkt+8YPaQLfC4y6M9NTFDd420Y4yh0lKyhHnwyfoHlUtk5hefZlNVKjVts+u2334QsV1LLSKZsyt6/PGQh01zNhT6USrPpX7/99pvr05AVIhWRlooR8MpbVsc236Sy1siXaVlood4cbime/SiSJXEcDQ/4/0pPm73uCBmr+Up6UXe8u7CaQKdYcAXQaixjd05vI8hNM7hF8i68gtsaN53WTsrNSy2XkJFVb8u49/JcZGw642khKgTZfISFt+YtiG/53C6D8VBrhGsYdB+8ViLlly0SdmLyfekmWDPIvz6qd2Mcj5dJgYBQiXlSaMWBQibn3xPG9SPEH0vNdZLNfzGu9iXFDqV5vju9a9u1LRPvipDdbUFXHR3116EzwgbsVDQeiVUiLmwojXsIpk9DFqWJyLThDaKtwkx7/AmxeEhmC5MSspzrBZuypxQiP6UQu3IF19chm/EkLZU4pDiXTdlrnqSYslxHi+riwa9lsuKpcYqWCmCHSS7jwoeHVopkwY89D0LNHXzMlSBFwXCvLMIDZqxDIsf6CfUSMpkjGyAVm7I30JEVT0uB16l/dnp9eu3CGq+/65ApkWQrGZEuVuN4M3srRCyAcCjmJ/jJ8+TvSpY5vjFIoM5w0KXVc1w0hCTSXHt5dLD//gDXlShkqSJDE9iBi0UkCRdXsWPMruFTk1gcENgFxn4rM+ASnSyFLPWxiGQWF2z6/Nl1ePW7UpOXMosTx5orJioxsyl7tODFY0kpnEkl2xhBQiKz98lSFJov8yfBh/LZs6//Yj4DG32QCkwtErEsJEWq5DmolzEXS5kVQn9Z2snznPRrew0N2U+Hr/pUtebQf4fCvplnJq1AGrROZR8/eqzEr6Uo9MRN7uqP4MWLYIRZPnoSfPoUxJeZVe4nE2DwyR4idMz6iVQ/w1Q9Ho2e0Eujlo5v00ew5/cQTP1vpj8tlnnKtbBf97RMYS9hpioKTk6fTMTHpNDFYx0GerJ3Li6rm6Arybal5mQ0Og2m+C8MPjgc7sfmH9hpa5x6smfi+3aXJ6NRGIzqkH90+sR6D8R3ZhyiGNugfwzGFmRFSYDrTYAGDpNL8VCu6a3ULe/kYhQbYf6O/BScj+8RP0ub8zVyQO1scAWtNuHQn3maxBxIdN9BV6tPnRgTWjReybRcimKHUPNOSHH+EtCvP/vezTZbvaM5uSkkbYzNyyLQBFtnIZ15LAuh3mQzSX/AW08KzZUufkn04vHIqP7U4lduQvypJdBOjOorQpRx20Y+4qVeSJX8R6jJHBAN5qqyxY9HuVBFUmiRaSOhKOXJshg9IfBIGLSysnsgjy75dujJJFqI6PzxKFKCazF6MuFpKi9E/NizRSCtGHNN/Kot0EuZIdYxWcyrCgceYS1pK1z5FRxvL6wcdNrtAUMl29cME4D8e7nztNBcl4W1SCs7EwysbWO3FVcJP0tFMTH8hcurrxmHFxXJZC9WyUoon7Pk88xbDQg2aiK9NjKElBpK5NSlrRq9L4ostro3GQV/9kiFCCHRpSgKPoeD4QGujYrA0Bgsy0IHC74SgV6IwIzH3mvQH/AsDmQmAjkLEl0E8iILQDQYrgQ3y4+vpTpL4lhgWW0bnj6WafyOMHLw6EWQlWka7HnUW0ZDuY/EDJythXDBi8ledWvq3Wm+Ndkrk7ghoEcvglFLGnWz9LJrdmDy9LVw+wk7RAMxGQuD1ZzlS5HF/pTdQsJnIphJRQKk0YUAP9xIEI0HesF1kOgAVmtrodY0W21qQUNnyCd7xoxDhAQdndifdB8xoZD5NA+TgvhPzpKMpzCO6xv0HjPNmc+BRuVFJtSRmAklskisb7n9rGnYfHrKJNP4rcSSJ0/Tx+fiMgzOxSUYX/Mtw/0Wcmzdbb4NHG5tA/m6KOVFkcwSEY/A/U4HjoZNNJ6ci8tTtN7qna73KViw5JdBJnUQLXg2FwE3ijUqAid1hmTEZstQd1grUe2+ivLsyGYaGrMYfDAWHdFC3QbZBdNQOxzZyr5u19J6gxtMAwr/m23VRLXk3XqWTNDgw3Wb9NweVmL5XLyEGrQHTEyyyjIalKHM0stACSTHApmRGyATUfim3tBThOQG5slKkBMg5Qu0dMI3VmTBiyAzOZ4+z3Aa1iInvNDIm6yBWOWZWRZ7/N0zDAaG0SwRnzOA995mBgLZFkIoRjUANiPttkh2y5oisL5+g751KKDnaztHD1Uo+4IXA2/YHtwcmuzxLJPIHsusjmyvrj0GkAkZaK3uf4cGncnoX2++E4RvZWd104BgZBe+tEgDWMsM7HMMM3Ku+LIAnCHoZfyX+awt8MAMkjEZXtNErV0QLMyOm8b0fdpBrb5Wn+w5G0UObSXLaCGK8Uyq0alv8ieRzLB5onjc7rRMYsJA6MxahGIMszbmWTzWC1EIK4TTsAry7iuGOYXXa6XGn4pVEiE5xU5hJxppBrzQSmv2BEgDyUygtSRyMaYLbog//0ywOXHNvrFDGUMr10ZCngtDHgqSHcHfduGuncoQ4cgPVcvM7sQTgKyQEOHNysFXV+A1t28W1LiAt0VkrSejyehJsBeMvmoGRXh3UlTepPaodCPlhX6TxeLjuxk1ALqaj9TRM+mqj8SxgNQKtQgnkfyN86R3AMZD43ldMIUZNYCY1ntMknZBDqY/DVu7HQzwga26xkI5Bnbna5nrklnO291XBonsuh3a52jZCXxYKAHkMdk7k2VmY+0jMZvsYcndt640tQ9l7CEhDNLY0QdJ/rQNZ8u2PSV22/QN6fxGC9faj3EN4GkSoL1pn3qWl0kMr9hOE1CvnrO7nRdrdIdJ2ms5eHEOY0GwnDhAsBzOrWE5wuBikUQLukYWRiiT2kmTQgdnl8FPb17dyLp0NKmtSK30Sm1sygSLvz37Te4LQX6RVgbI3kQY06sKuwyuOjvYdfcJ6lqutzcLhG82Yx6716BKCofs1cEPBz27D756+pW1C2vBTD3hLnjx7iJrAt76bkI3P33yLmHF4FDGzYtKZOKCp7hYBVowo10w7cRSYWlK6iMTdDIC5hGZTsyODbt7CCuEuIE1ANrJ4V2PhNLJDM+Lwl0+BRHuhWrRoL9bD511HnAEPgE+cl88S1WU1VV/saHmHYE7c8u7CpA3nL4cAk0XKtHCmDrjywqTX4i4UrX184An7fcKKNU4YOvWZKU9EdfSdFlpExSZz/r2ZM/hDJfgbMUycGEiHp9dNiMZKEnNMswniK++Qq8V1Zb+Zuqe8KTHmi3wY3vUdU9OxBjoiHbwF5RGNPwGnaTMnz71peobM6SmuZXd6mjlYKiAowEVpjcUbOQw3mkyt9IzosgH500pVj0YfITIUtcZlvbegXNxCW74tLtt+a21BD0xy/70uLfKT/smNmjWo+r+5MHI6pt+IyTwYn9xqG/lJyTdIwkUZtZRdhDrSP6ktBsZAuLwlvPyJhpa8Q6cd2pbXdyoSYiN6PhKU53Q2OhQKMxGMzVcTu02LW6p3UM0GUNkPl1blSki++etGjzCthd/fbrncIvRTih5knk8a7XZpypkjrAMIHORBTxQIouFEnEA2pEaXkolAuoyucG6EvkTsk7YLkmbYcap4EVLFnjCibzWHbIA29pRqO0PaJkAtrOqGAVwZV8ie1uzWtCpnCHD6lQBJ4oaARnWKTHoeo8oxpNEYmy3FJgAFAFbb+QAoSz5OVZmzJEV4z0xzsgcUwguZJnGwSxJ0+Ai0YuAZ4Fte4S0Pra4I5u1yxqOhxBoBBSz0MSp5eIDJwpSbxCj9g4ZwRKFRljrpJ4tZOBKBBS4QCM5ci07D6zpKq0oNgiVXAsEi2l1MqpOhwDeHdgzaFi0GZ02p3SR/Ec4/0Rt7LkTa28OGz6KzNOzHgA1KgIb/dIEpQV+4gyW6eiMSsDjGLuSb8eIGKd1V0JdWiT6VGRxLrE3JE0iy55a8PVsjsWMl6kmxTA6AEPrprC50mtg+2cEAOaokS0m5asfXjtLeEx6gZmxf/jGLIGrUREIN5YteeTtG/HQpDf8Gj0TeW798tMnN2JzZbKXy7glaVoFTvIwSChuqL3Q8CuEOLaHX0hAjir0ZLXDx08NNbPKdCRLLWLaU0KKRkuDNMHImNxQxWo9sUDC7poaUJdHXqhRTdMkC05G9pj2kucF5lwkpYqTzI+onpI3KUanxK01imcpQYLbtjpqKhxWpFtYsBY9FBRP9FGKF22TRChS1ra3sZHueBRMg+oaAgbsC2pv9GnIJ8kcCLO8C8zOH5JST/hgOiIA53wfecMB1V+fknZxZU8aorzNIq4Jm/8cjJ4io+96cSKv/qhzFe5Wd3nUvTy0waBuw5u1a5qBgEltfR/uNYJNNt3XrZGHNSDbt2c1EEtmDmc+8e0guunvAXe6HVStQMuoCxgb17TfsoGNrQAWqtZV81qtcb8epEmr9BBBTr5BAV254+4pb9PtvabWaQPYPXpK9i7w95uBhc2tZJ7Bxiw9S7I4yeZ4y47AnCB1b9aMNV4b6BH+fUBiOCvfQZGehcAD1C863N6Qf9FLbgBejai+Vj+6ZeB+h6s9SgCBWiUwkZT59E30oPw/fQo8Z2/03qPEev91ZLSbJrQ66D7IfBDFlWOg0/yANdBahkoalI18uOW9C3OY8fPfsrH2jCIm6u1S6yQWI44pVLBej682edu7TnZ0ftETXaILc402Ldx0sW3dsgoW1zYn3Ac2GSzt6VUrcFP5xp5edVsO1ibeCy+c2bOtdMMY81TtmvofNJPUfDoj3PsoAeaL0LPJ/Y/ZE0IyDC6MGX/xIpDmL9OL+QwuJnt0dNLct3+be+YTT2Au0lx1ZzLt093r5h3ziTeNP2m91rponjafeKd1XsH21b5qnjefeKtx8NW+07xmnjWfeKN5UtO+0rponjafeMc/zTvZK1VqX+teN++Yz+6bdkb1vm3vtVOYWUATjJCu3ZxK0Qriu5f7wVmZxWm1j91p2RDOvZf1y78ZHFG7LmcZ4Dh+k1M3NUUu5wejaDAh/rIEUvRzP4dvKEV4CbTE6po1LX7UVmaftlNh/yh7JbJL9sByAu69YcGDdWa6UTTgZ7tXIWsf1ro7WWEYg/URrMi7Y21veHH7s0lRmiYLqkP26IfeImp9/eNsPm20OBIzvE5/C40MvH6NTSxG9CgyhSNLLLTnpHFU3q6Q95+3t+MhFYbloIW55kn77nFGv3IIzjJeo64ZKuO1FBUjMXsM/U0mhtTfVEth2B5u69XdqeamM3xgeGNvRK/9ME99RiKxe3P+W2xH33Af1nwAeXkOpY8g1ApRvN/GkHNZO+kpcMMs+2yck4U0DxqY3WbibxWf9U7veqQ7Mj/Pi4avfSXyVF6iOKnFZATiPb0xEZy96V0npLkLp9f2fN/Yy1GLSTEwQm92KpGnScRRmqXHydYenW9ZJQ1No0iSmF/CsSuZojzrT3mMOpHkuz8elwqnVJ9jm/7HnzK+4kmKg7hs+qwusnbUeBHXbTEIakT0VW7dhURbUo7PZkmWaCIVibh97zuSx4kS8asSZfqOTe3GJJubWhv28sFHEZW06X96RS244O69UEtggq3RCrZYNIHKK4lElz5AdQvKMpmikfV6F6qsSlglc84a4KhdR8jU1gSoOYVochnvZzrxh5krHIfcYZwnqMQXuyYwToydogg3eFxoIcIdhKNlLlM5v/wn1chsDhdcgmJDIy5EMl9o1BR6ZkZnz45Qkc+TK8bVHBJgZkKchkxkKzqLRg1M2eG7V//7dv/HAwMdSvFaSRrKLBFpbIEp/X1oqkwtrdZR3oABw175Tb1BsUGq4LSpIbMMg/JSpobgaciSpTm5LT7yZZ7ieMPyqcWyUyoyliYzEV1GKel/rsSxljnYXKRCmD9ciaVvQBlLk5XIRFEcKnlG79jo//1CiWIh05hN/xKyhdb53wXVn3altBaCp3rxHwYMjJKJzFwAw3OhEhkfu46ePws79Z2+q+28YbtpBnK4quVzSC3/leo1WmHUVr5VwBFZ3kqw5sXvn33/vDplZ8nrFH7sf+9Z9d5SaJVEmD3tDmmPOo+TDezD8Hv4pwSPL7diXz/33PoFBVqwQaIA+65YlJdsyr57Bge1FEupUNDs+dff/5gwTG1XhfmlzLT4SCKlcg+HKlklqZiLgyLiKa2KViUNI57zsyRNNHbtTK9YrKBUJ2z/hx8YSo9hLKjefSSlfp2kwjpIql1OJlkt7ULrj2YDoy00MmWveZqe8ej8vfxBzot32YFSUlHSU2Sw9Xbfwg9JhspxtsJizxBUme0Xb2UGCky/8FJRJJf5oZKzxMwH7L5gU3ZUZkhYvTLbDixX/LKSrXjOaOg1/nWqreR5Ezwca67FrEyPty6921d6cOsgbX33zhJBZmR4SVmsvaDYd336BhHTYEqgj25M0s1YIpfxjzzjcyoAX6nCIVc8TYXZrZuntwIbXdqM6pOQrXS7z4TsFuCh2xx1+QeAcLjptwYQ/QK6axBBvbCQjcd2v8uL//cYAOLNIZYEx5SEeOEnkvAozuWI7AUgTCr0i+fPvv7u2QAQuV/0gPlLy4cpxyBQBqDXJROFlYu0dPf4VnKR1flX1AeiknJkhoyfet70U998/Yeb2tVNkco1kkiwPCWFUsdejOW8XzNi6lnTUGc8mrgtBoQE3IY+gpg4LYhfOjFbB49k6u2xsb7F1cBvULV9jeqbEHCvvm7dsFBmtb/cFVjYOc2Dee1htxNGOSNFdXCpCuVKqDNMOmbKcQFg0cHtujwr2m0fBuo0W5Rn+MkYHkWiKNY2f9qtuH0TAVjb4VgF7PClib8zpmHZd+SBHUa4WIl3TggRpp+F7AKVhlnIqChsn8zxakNt0N5TEyEiEyVjUX3FfjynRMYMwDRTD/0lBxoNU1ONNnoo3aIdsRL4bQufGKvRyLHqCMPlqF61TWOdIi2NdnsIDLudDfLWls2xRg4tNxhib1N9G7Gx4y5n7IwA3vbbBgyleY72hX+HriKD0eyM1qlu0L7tf9zfT1fcpp+QUXqcckKdsOcO7EPXa30B/qE7qGEL0d4t39EA4Xac0+553K5mNVkNZOvuQzJ1imXbMPQm6rC7v65TRk6jHaXDTF63wA6OuoleTcZ2000Ee7Jp/1NYy6jXKFXm2Fm+u3C+9XpLywdbYP5QbrimY3fhNn9HBI52MPHgRNQ3OmiCTMWR2S7gausgpBnCtPiRJaqO436vZXtAizUMg7Jgsa8cMLY5K/vjIHDOzd96w+BaIsETQ3mTe9WQHlrubdI/sHp0hnZvutHX0+9dMbqe7B7d8wNrRnds96YavV3tohvdBkza5TexFs7ffqaqsB4g3ItbcBy5oSswKwv3JFHPkQ1oi+n4FjsYBr1qI1NkCbktKNi0C2wbZobrfvLGgUF4c6wlzhI6gwcMWCHveV/UbuPabujXc8YQrTU6MmcOcbnq5KbtdVCsYUkbw/b0aIZl0ektAgsr6jV4pqtzWvNo0QJEdwtCLFW3VUD4+Y2otHc4a/ixnUpWku34gzGtFDQ0ilJDyN3PpLrgKoYCVLplJF1p2I3RpeXpmpF1JA3+fTFy7hnMGl7sKGUX4nQ6aU9l5GrqM0ZVXTwvDK0k3c4id9oyZ3lw6hi3KoXZqoFKPx3lJjPZkHab9oH+5mRhrSmqU4VV9u4hNda597sGPHby7G6QhiGOmW0Djv6G6ueG35acLWKC65WazElslJiq09lWinfrUBD3e8Vf7Mg9FNOZNZ+N+G6Q5egZjG9n2swYlvQNsYiRqzUCoZOom5f3IFm7ecjosydVjDQV95vMuvG8vIFg+8fTka1lx7BcMQud+/fMsBYZfo10zPMETkKoMZYN6+VI/7VNgPdupYzfzOyKt0fPfy8gsCl8X4I01K7N7hlr31sDy8rrJEe73pTQWBOE2D1sgNfWWetu9II3nGaRihCwpPLV+IX9m6GM9kqe+XmJRmPG5LRciVm/DKvE+UY409+RWzL1id+5acvZjVR3WXqbRZ9etlSwqM2P2/TUtvYPMf87gc3vyGvvbAD6BnsbCzCokPehgZXK3QqJ1zlff+BV+EAVLbpewiQ07gPP1fTsjsqb8r+jPNVN85UWw4CrHnoyjPtc05Q180H2QBDTQYS9qZa7Bw01cbfVDPj9e0kg3bGudDNyN1QcDLiRAzAyHBDwb2FQeij83WtQz5jWTCtEFnerP53+v1jtcQmSz80hdUOOmtIHVQXX7Q01wHitBzcaCM1/+wzTA/udzqxtsr3Nkz/MBoBWLSN/WhGvhiAsbj5EHqsm7UFgS/+whrhy99rT1/8Nrc6GmdCKUe4DtVDeyMw/D8P30PU7wyrNQMlXDhpx1231DLnvrT8AjDfdOwzqKFJf+uFL16S+MXc4dfdmqdvtjkap24AR5w4xFDb+87k739DYmnOsJW7RLwbbhmuDswHWouLWzzItl+LgY85ptcEdvaZ7In5vKjTQqXFX4YJKhWwuyoVjCfQLHDiIwNPSJKD353Ml5igRErJDKXFW2P4cB+UoT0Ns+f0ZP+grURRs+4Hf1kVuyPlA6LmSqwRLMkKxKTO/LNz4VX2MlNhpPfePKAk8Zb/wRL+W6nWiCv1SZkW5FIpdX//p/wIAAP///V8zVpWcAAA=
kind: Secret
metadata:
  labels:
    exclave.dev/state-chunk: 28c92afd0f4f1b86c48ea6c8
  name: exclave-state-28c92afd0f4f1b86c48ea6c8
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
