import asyncio
import socket

import pytest

from labwright.services.scheduler import addresses, sources
from labwright.services.scheduler.door import door
from labwright.services.scheduler.proxy import Proxy


@pytest.mark.parametrize("named", [True, False])
def test_only_public_addresses_pass(named):
    private = "127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 100.100.100.200 169.254.169.254 224.0.0.1"
    private += (
        " 168.63.129.16 192.0.0.192 :: ::1 ::7f00:1 fe80::1 fd00:ec2::254 ::ffff:10.0.0.1 64:ff9b::a00:1"
    )
    assert not [each for each in private.split() if addresses.is_public(each, named=named)]
    assert all(
        addresses.is_public(each, named=named) for each in ("8.8.8.8", "2606:4700::1", "::ffff:1.1.1.1")
    )
    assert {addresses.is_public(each, named=named) for each in ("203.0.113.9", "198.18.0.7")} == {named}


def test_an_address_is_no_name_however_it_is_spelled():
    assert all(map(addresses.is_literal, ("203.0.113.9", "3405803785", "0xcb.0.113.9", "::1")))
    assert not addresses.is_literal("files.example")


async def ask(request):
    async with door(Proxy().visit) as mount:
        reader, writer = await asyncio.open_unix_connection(mount.source / "socket")
        writer.write(request.encode())
        writer.write_eof()
        answer = await reader.read()
        writer.close()
    return answer.decode()


async def test_a_server_on_this_machine_is_refused_until_the_user_names_it(host, tmp_path, monkeypatch):
    (tmp_path / "file").write_text("content")
    plain = f"GET {host.url}/file HTTP/1.1\r\n\r\n"
    tunnelled = f"CONNECT {host.place} HTTP/1.1\r\n\r\nGET /file HTTP/1.0\r\n\r\n"
    monkeypatch.setenv(sources.PRIVATE_HOSTS, "127.0.0.1:1")
    for request in (plain, tunnelled, plain.replace("127.0.0.1", "localhost")):
        assert "403 Forbidden" in await ask(request)
    assert not host.asked
    monkeypatch.setenv(sources.PRIVATE_HOSTS, f"files.example, {host.place}")
    assert [(await ask(request))[-7:] for request in (plain, tunnelled)] == ["content"] * 2


@pytest.mark.parametrize("line", ["nonsense", "GET /file HTTP/1.1", "CONNECT a:b HTTP/1.1", "GET ftp://a/ x"])
async def test_a_malformed_request_is_answered(line):
    assert "400 Bad Request" in await ask(f"{line}\r\n\r\n")


async def test_the_users_proxy_gets_its_login_and_only_checked_requests(host, monkeypatch):
    lookup = socket.getaddrinfo

    def only_loopback(name, *arguments, **options):
        if name != "127.0.0.1":
            raise socket.gaierror("no such name")
        return lookup(name, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", only_loopback)
    monkeypatch.setenv("all_proxy", f"http://me:word@{host.place}")
    host.answers = {"files.example:443": (200, {}), "http://files.example/a": (204, {})}
    assert " 200 " in await ask("CONNECT files.example:443 HTTP/1.1\r\n\r\n")
    assert " 204 " in await ask(
        f"GET http://files.example/a HTTP/1.1\r\n\r\nGET {host.url}/ HTTP/1.1\r\n\r\n"
    )
    assert " 403 " in await ask(f"GET {host.url}/ HTTP/1.1\r\n\r\n")
    assert [path for path, _ in host.asked] == list(host.answers)
    assert {headers["Proxy-Authorization"] for _, headers in host.asked} == {"Basic bWU6d29yZA=="}


def test_an_index_in_uvs_settings_is_allowed_and_its_login_stays_outside(tmp_path, index, monkeypatch):
    (tmp_path / "uv.toml").write_text('[[index]]\nurl = "https://me:word@mirror.example:8443/simple"\n')
    monkeypatch.setenv("UV_CONFIG_FILE", str(tmp_path / "uv.toml"))
    assert sources.private_hosts() == {("mirror.example", 8443)}
    assert "mirror.example" in sources.uv_settings() and "word" not in sources.uv_settings()
    assert sources.is_out_of_a_sandboxes_reach()
