"""The name of a repository on its host, whichever way its address is written."""

import os
import re

from identity.model.text import one_line
from identity.sources.variables import Environment

# Each host's usual name comes first. The last is for SSH through port 443.
_HOSTS = (
    ("github.com", "www.github.com", "ssh.github.com"),
    ("gitlab.com", "altssh.gitlab.com"),
    ("bitbucket.org", "altssh.bitbucket.org"),
)
_NAMES_OF_HOST = {name: names for names in _HOSTS for name in names}
_AZURE = ("dev.azure.com", ".visualstudio.com")
_REPOSITORY = r"(?:_optimized/|_full/)?(?P<repository>[^/]+)"
_PROJECT = r"(?:defaultcollection/)?(?:(?P<project>[^/]+)/)?"
_AZURE_FORMS = (
    rf"dev\.azure\.com/(?P<owner>[^/]+)/{_PROJECT}_git/{_REPOSITORY}",
    rf"(?P<owner>[^./]+)\.visualstudio\.com/{_PROJECT}_git/{_REPOSITORY}",
    rf"(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3/(?P<owner>[^/]+)/{_PROJECT}{_REPOSITORY}",
)


def origin_url(config: str) -> str | None:
    """Return the origin's address from the text of a repository's `config`."""
    in_origin = False
    for line in map(str.strip, config.split("\n")):
        if line.startswith("["):
            header, _, line = line[1:].partition("]")
            section, *subsection = header.split() or [""]
            in_origin = (section.lower(), subsection) == ("remote", ['"origin"'])
        key, _, value = (part.strip() for part in line.partition("="))
        if in_origin and key.lower() == "url":
            if value.startswith('"'):
                value = value[1:].partition('"')[0]
            else:
                value = value.partition("#")[0].partition(";")[0].strip()
            return value.replace("\\\\", "\\")
    return None


def normalise_remote(url: str) -> str | None:
    """Return `host/path` for a network address, without scheme, credentials or port."""
    address = _split_remote(url)
    return address and _remote_name(*address)


def spellings(name: str) -> tuple[str, ...]:
    """Return each `host/path` that means the same as this one, with the usual one first."""
    host, _, path = name.partition("/")
    if host in _NAMES_OF_HOST:
        return tuple(f"{each}/{path}" for each in _NAMES_OF_HOST[host])
    if host.endswith(_AZURE):
        return _azure_spellings(name)
    if "bitbucket" in host:  # A company's own Bitbucket has this prefix for HTTPS alone.
        path = path.removeprefix("scm/")
        return f"{host}/{path}", f"{host}/scm/{path}"
    return (name,)


def may_be_alias(url: str, checkout: str) -> bool:
    """Return whether the user's git or SSH settings may give this address another meaning."""
    if (address := _split_remote(url)) is None:
        return not (os.path.isabs(url) or os.path.exists(os.path.join(checkout, url)))
    is_web_address = url.startswith(("https://", "http://")) and "." in address[0]
    return not (is_web_address or _is_well_known(address[0]))


def expand_aliases(url: str, git_dir: str, env: Environment) -> str | None:
    """Return `host/path` after git's `insteadOf` and SSH's `HostName`."""
    from identity.git.questions import rewritten_origin, ssh_host

    address, rewritten_url = _split_remote(url), rewritten_origin(git_dir, env)
    rewritten = _split_remote(rewritten_url)
    if rewritten and (address is None or _stands_for(address[0], rewritten[0])):
        url, address = rewritten_url, rewritten
    if address is None:
        return None
    host, path = address
    if not (url.startswith(("https://", "http://")) or _is_well_known(host)):
        real = ssh_host(host, env)
        # A number or `localhost` says how this machine gets there, and names nothing.
        if "." in real and real[-1].isalpha() and _stands_for(host, real):
            host = real
    return _remote_name(host, path)


def _split_remote(url: str) -> tuple[str, str] | None:
    """Return a network address's host and path."""
    scheme, is_url, rest = url.partition("://")
    if is_url and scheme != "file":
        # A password may hold any character, so all up to the last "@" goes.
        authority, _, path = rest.rpartition("@")[2].partition("/")
        host = authority if authority.endswith("]") else authority.rsplit(":", 1)[0]
    else:
        host, is_scp, path = url.rpartition("@")[2].partition(":")
        if is_url or not is_scp or "/" in host or len(host) < 2:  # "C:" is a drive
            return None
    return host, path.partition("?")[0].partition("#")[0].strip("/").removesuffix(".git")


def _remote_name(host: str, path: str) -> str:
    return one_line(f"{host}/{path}").lower()


def _stands_for(written: str, target: str) -> bool:
    """Return whether a host is an alias of the target, rather than redirected to a mirror."""
    return "." not in written or written.startswith(target) or _is_well_known(target)


def _is_well_known(host: str) -> bool:
    return host.lower() in _NAMES_OF_HOST or host.lower().endswith(_AZURE)


def _azure_spellings(name: str) -> tuple[str, ...]:
    """Return each name of an Azure DevOps repository, with the current HTTPS form first."""
    found = next(filter(None, (re.fullmatch(form, name) for form in _AZURE_FORMS)), None)
    if found is None:
        return (name,)
    owner, repository = found["owner"], found["repository"]
    project = found["project"] or repository  # It may be left out if they are named alike.
    return (
        f"dev.azure.com/{owner}/{project}/_git/{repository}",
        f"ssh.dev.azure.com/v3/{owner}/{project}/{repository}",
        f"{owner}.visualstudio.com/{project}/_git/{repository}",
        f"{owner}.visualstudio.com/defaultcollection/{project}/_git/{repository}",
        f"vs-ssh.visualstudio.com/v3/{owner}/{project}/{repository}",
    )
