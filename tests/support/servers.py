"""Real servers on loopback. Each starts once, when first asked for, and stops at exit."""

import atexit
import functools
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from support import needs

HOST = "127.0.0.1"


def free_port():
    with socket.create_server((HOST, 0)) as listener:
        return listener.getsockname()[1]


@functools.cache
def _scratch():
    folder = Path(tempfile.mkdtemp(prefix="tfrkit-servers-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def _start(name, command, port):
    log = _scratch() / f"{name}.log"
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, cwd=_scratch())
    atexit.register(process.wait)
    atexit.register(process.kill)

    def listens():
        assert process.poll() is None, log.read_text()
        socket.create_connection((HOST, port)).close()

    _wait_until(listens, OSError)
    return process


def _wait_until(works, failures):
    deadline = time.monotonic() + 180
    while True:
        try:
            return works()
        except failures:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)


def _python_server(module, *arguments):
    needs.module(module.partition(".")[0])
    port = free_port()
    _start(
        module, [sys.executable, "-m", module, *arguments, "-H", HOST, "--port", str(port)], port
    )
    return port


@functools.cache
def s3_port():
    return _python_server("moto.server")


@functools.cache
def gcs_port():
    return _python_server("gcp_storage_emulator", "start", "--no-store-on-disk")


@dataclass(frozen=True)
class Hdfs:
    port: int
    web_port: int
    settings: Path
    datanode: subprocess.Popen

    @property
    def url(self):
        return f"hdfs://{HOST}:{self.port}"


@functools.cache
def hdfs():
    """A NameNode and a DataNode, from the jars that .ci/install-hadoop fetches."""
    client = needs.module("hdfs_native").Client
    if not os.environ.get("TFRKIT_HADOOP"):
        needs.missing("TFRKIT_HADOOP is not set")
    port, data_port, web_port = free_port(), free_port(), free_port()
    settings = _hadoop_settings(port, data_port, web_port)
    classes = f"{settings}:{Path(os.environ['TFRKIT_HADOOP']).resolve()}/jars/*"
    java = ["java", "-Xmx400m", "-XX:TieredStopAtLevel=1", "-cp", classes]
    java += ["--add-opens", "java.base/java.lang=ALL-UNNAMED"]
    namenode = [*java, "org.apache.hadoop.hdfs.server.namenode.NameNode"]
    subprocess.run([*namenode, "-format", "-force"], check=True, capture_output=True)
    _start("namenode", namenode, port)
    datanode = [*java, "org.apache.hadoop.hdfs.server.datanode.DataNode"]
    cluster = Hdfs(port, web_port, settings, _start("datanode", datanode, data_port))

    def takes_a_file():
        with client(cluster.url).create(f"/ready-{time.time_ns()}") as file:
            file.write(b"ready")

    _wait_until(takes_a_file, (OSError, RuntimeError))
    return cluster


def _hadoop_settings(port, data_port, web_port):
    folder = _scratch() / "conf"
    for page in ("hdfs", "datanode", "static"):
        (folder / "webapps" / page).mkdir(parents=True)
    # Every address is named, because Hadoop's own listen on all interfaces.
    files = {
        "core-site.xml": {
            "fs.defaultFS": f"hdfs://{HOST}:{port}",
            "hadoop.tmp.dir": _scratch() / "hadoop",
        },
        "hdfs-site.xml": {
            "dfs.replication": 1,
            "dfs.blocksize": 1 << 20,
            "dfs.namenode.http-address": f"{HOST}:{web_port}",
            "dfs.datanode.hostname": HOST,
            "dfs.datanode.address": f"{HOST}:{data_port}",
            "dfs.datanode.http.address": f"{HOST}:0",
            "dfs.datanode.ipc.address": f"{HOST}:0",
        },
    }
    for name, settings in files.items():
        properties = "".join(
            f"<property><name>{key}</name><value>{value}</value></property>"
            for key, value in settings.items()
        )
        (folder / name).write_text(f"<configuration>{properties}</configuration>")
    return folder
