"""What counts as a credential when nothing marks it, and no Secret holds it."""

import base64

import pytest

from pulumi_resource_kube.model.values import Secret
from pulumi_resource_kube.secrets.credentials import with_credentials_marked
from pulumi_resource_kube.secrets.screening import Screen

KEY = "-----BEGIN RSA PRIVATE KEY-----\nMIGHAgEAMBMG\n-----END RSA PRIVATE KEY-----\n"
NEIGHBOURS = [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "site-tls"}}]
RANDOM = "x7Qa91bzT" * 4
FILES = [
    "<server><password>swordfish</password></server>",
    '<property name="password" value="swordfish"/>',
    "<name>fs.s3a.secret.key</name>\n<value>swordfish</value>",
    '{"env": [{"name": "DB_PASSWORD", "value": "swordfish"}]}',
    "env:\n- name: DB_PASSWORD\n  value: swordfish",
    "password:\n  swordfish\n",
    "define('DB_PASSWORD', 'swordfish');",
    "'password' => 'swordfish',",
    "[OUTPUT]\n    HTTP_Passwd swordfish\n",
    'proxy_set_header X-Api-Key "swordfish";',
    "stats auth me:swordfish",
    "machine example.com login me password swordfish",
    "Server=db;Uid=me;Pwd=swordfish;",
    "CREATE ROLE me WITH LOGIN PASSWORD 'swordfish';",
    "CREATE USER me IDENTIFIED BY 'swordfish';",
    "mysql -uroot -pswordfish shop",
    f"me:$apr1$abcdefgh${RANDOM}",
    f"https://{'0123abcd' * 4}@example.com/1",
    f"https://example.com/backups?sv=2020&sig={RANDOM}",
    *(prefix + RANDOM for prefix in ("sk-proj-", "AIza", "SG.", "hvs.", "discord.com/api/webhooks/1/")),
]


def variable(name, value):
    return {"env": [{"name": name, "value": value}]}


@pytest.mark.parametrize(
    "value",
    [
        *(variable(name, "swordfish") for name in ("PASSWORD", "PGPASSWORD", "DB_PASS", "MYSQL_PWD", "API_TOKEN")),
        *({name: "swordfish"} for name in ("apiKey", "client-secret", "SECRET_KEY_BASE", "db.password", "password2")),
        variable("POSTGRES_PASSWORD", "admin"),
        variable("STRIPE_KEY", "x7Qa91bzT"),
        variable("PASSWORD_PROD", "x7Qa91bzT"),
        {"password": {"value": "swordfish"}},
        {"pin": 4711},
        *({"password": text} for text in ("{noop}swordfish", "$w0rdFish", "$2y$10$x7Qa")),
        {"httpHeaders": [{"name": "Authorization", "value": "Bearer swordfish"}]},
        {"url": "postgres://me:swordfish@db/shop"},
        {"url": "redis://:sword/fish@cache"},
        {"url": "me:swordfish@tcp(db:3306)/shop"},
        {"url": "https://example.com/hook?a=1&token=swordfish"},
        {"url": "Server=db;User Id=me;Password=swordfish;"},
        {"args": ["--password", "swordfish"]},
        {"args": ["--db-password=swordfish"]},
        {"command": ["sh", "-c", "redis-server --requirepass swordfish"]},
        {"command": ["sh", "-c", "curl -H 'X: Bearer x7Qa91bzTx7Qa91bzT' example.com"]},
        {"redis.conf": "port 6379\nrequirepass swordfish\n"},
        {"app.yaml": "db:\n  password: swordfish\n"},
        {"app.yaml": "db:\n  password: |-\n    swordfish\n"},
        {"app.json": '{"db": {"password": "swordfish"}}'},
        *({"file": text} for text in FILES),
        {"command": ["mysqladmin", "ping", "-uroot", "-pswordfish"]},
        {"command": ["redis-cli", "-a", "swordfish", "ping"]},
        {"command": ["/usr/bin/curl", "-s", "-u", "me:swordfish", "example.com"]},
        {".pgpass": "db:5432:shop:me:swordfish"},
        {"keystore.jks": base64.b64encode(bytes(range(255, 200, -1))).decode()},
        {"latin-1.ini": base64.b64encode(b"# caf\xe9\npassword=swordfish\n").decode()},
        {"a": KEY},
        {"a": base64.b64encode(KEY.encode()).decode()},
        {"a": "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiJzaG9wIn0.c2ln"},
    ],
)
def test_a_credential_is_found_and_not_quoted(value):
    objection = Screen(NEIGHBOURS).objection(value)
    assert objection.endswith("seems to hold a credential")
    assert "swordfish" not in objection


@pytest.mark.parametrize(
    "value",
    [
        *(variable("PASSWORD", text) for text in ("", "$(FROM_SECRET)", "${X}", "{{ .x }}", "/run/secrets/db")),
        variable("ALLOW_EMPTY_PASSWORD", "yes"),
        variable("PASSWORD_FILE", "/db"),
        variable("TOKEN_TTL", "3600"),
        variable("TOKEN_URL", "https://example.com/oauth2x1/token"),
        variable("PWD", "/app"),
        {"env": [{"name": "PASSWORD", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "password"}}}]},
        {"automountServiceAccountToken": False, "secretName": "absent", "existingSecret": "absent"},
        {"tolerations": [{"key": "node.kubernetes.io/not-ready"}], "topologyKey": "kubernetes.io/hostname"},
        {"tlsSecret": "site-tls", "nginx.ingress.kubernetes.io/auth-secret": "shop/site-tls"},
        {"checksum/secret": "9f86d081884c7d659a2feaa0c55ad015"},
        {"args": ["--enable-ssl-passthrough", "--token", "--verbose", "--tls-private-key-file=/tls.key"]},
        {"url": "postgres://me:$(PASSWORD)@db", "image": "example.com:5000/app@sha256:9f86d081"},
        {"url": "https://example.com:8443/users/me@example.com"},
        {"app.yaml": 'password: ""\ntoken:\n  lifetime: 1h\n'},
        {"nginx.conf": 'proxy_pass http://web;\nfastcgi_pass php:9000;\nproxy_set_header X-Token "$token";'},
        {"page.txt": 'Enter your password below.\nThe token expires.\nsecret "db" not found'},
        {"a.xml": '<password>${X}</password><name>password</name><value></value><a name="token" value=""/>'},
        {"a.yaml": "token:\n  lifetime:\n    hours: 1\nenv:\n- name: PASSWORD\n  valueFrom: {}"},
        {"command": ["sh", "-c", 'mysql -p"$PASSWORD"; redis-cli -a $(cat f); find /var/lib/mysql -print']},
        {"command": ["mysqladmin", "ping", "-p$(PASSWORD)"], "args": ["curl", "-u", "me:${PASSWORD}"]},
        {"truststore.jks": base64.b64encode(bytes(range(255, 200, -1))).decode()},
        {"name": "sk-learn-notebook-server-of-the-research-team"},
    ],
)
def test_a_setting_is_no_credential(value):
    assert Screen(NEIGHBOURS).objection(value) is None


@pytest.mark.parametrize(
    ("value", "is_doubted"),
    [
        (variable("SETTING", "canary-7f3a9c1e"), True),
        ({"args": ["-phunter2"]}, True),
        ({"app.ini": "x = qWeRtYuIop"}, True),
        (variable("SETTING", "redis-0.cache:6379 IfNotPresent 15000ms v1alpha1"), False),
        ({"image": "app:7f3a9c1e", "volumeName": "pvc-7f3a9c1e", "labels": {"commit": "7f3a9c1e"}}, False),
    ],
)
def test_where_secrets_cannot_be_listed_random_text_is_doubted(value, is_doubted):
    assert bool(Screen([], sees_secrets=False).objection(value)) == is_doubted
    assert Screen([]).objection(value) is None


def test_only_the_credential_is_marked():
    data = {"password": "swordfish", "token": Secret("x"), "tlsSecret": "shop/site-tls", "level": "debug"}
    marked = with_credentials_marked({"apiVersion": "v1", "kind": "ConfigMap", "data": data})
    assert marked["data"] == data | {"password": Secret("swordfish")}
