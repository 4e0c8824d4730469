"""Hands the version and the requirements in settings.ini to setuptools."""

from configparser import ConfigParser
from pathlib import Path

from setuptools import setup

parser = ConfigParser()
parser.read(Path(__file__).with_name("settings.ini"), encoding="utf-8")
settings = parser["DEFAULT"]

setup(
    version=settings["version"],
    install_requires=settings["requirements"].split(),
    extras_require={key.split("_")[0]: text.split() for key, text in settings.items() if key.endswith("_requirements")},
)
