"""Lines with a made-up secret in place of §, and lines that only look as if they had one."""

import base64
import json
import random
import string

_chance = random.Random(1)


def letters(count, alphabet=string.ascii_letters + string.digits):
    return "".join(_chance.choices(alphabet, k=count))


def hexadecimal(count):
    return letters(count, "0123456789abcdef")


def _jwt():
    parts = [json.dumps(part).encode() for part in ({"alg": "HS256"}, {"sub": "lab", "scope": "read:/data"})]
    return ".".join([*(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in parts), letters(43)])


BY_PLACE = [
    (line, secret)
    for secret in ("hunter2", hexadecimal(40))
    for line in (
        "git clone https://§@example.org/lab/r.git",
        "git clone https://oauth2:§@example.org/lab/r.git",
        "psql postgresql://lab:§@db.example.org:5432/x",
        "redis-cli -u redis://:§@localhost",
        "curl -u kim:§ https://example.org",
        'token <- "§"',
        "synapse login -u kim -p §",
        'requests.get(url, auth=("kim", "§"))',
        "echo § | kinit kim",
        "smbclient //files/lab -U kim%§",
        "curl -sSu 'kim:§' https://example.org",
        "curl -L \\\n  --user=kim:§ https://example.org",
        "curl -H 'Authorization: token §' x",
        'curl -H "Authorization: Basic §" x',
        "curl -H 'Authorization: §' x",
        "curl -H 'X-Api-Key: §' x",
        'curl --header "PRIVATE-TOKEN: §" x',
        "curl -H 'Cookie: a=b; session=§' x",
        "curl -d 'user=kim&password=§' x",
        """curl -d '{"user": "kim", "password": "§"}' x""",
        "python train.py --wandb_key §",
        "python train.py --wandb-key=§ --lr 0.1",
        "python train.py --hf_token '§'",
        "python train.py --apiKey §",
        "python train.py logger.api_key=§",
        "load --db-pass § x",
        "unzip -P § a.zip",
        "curl -H 'Authorization: ApiKey §' x",
        "wget --http-password=§ x",
        "mysql -u lab -p§ db",
        "mysqldump -h db -p'§' db",
        "sshpass -p § ssh host",
        "docker login -u kim -p § example.org",
        "echo § | docker login -u kim --password-stdin",
        "lftp -u kim,§ example.org",
        "wandb login §",
        "wandb login --relogin §",
        "aws configure set aws_secret_access_key §",
        "wget 'https://example.org/a.tar?X-Amz-Expires=60&X-Amz-Signature=§'",
        "wget 'https://example.org/a.tar?sv=2022&sig=§&se=2027'",
        "wget https://example.org/a?key=§",
        "wget https://example.org/a?access_token=§",
        "export WANDB_KEY=§",
        "export DB_PASSWORD='§'; run",
        "PGPASSWORD=§ psql",
        "MYSQL_PWD=§ mysql",
        "setenv API_TOKEN §",
        "export HF_TOKEN=${HF_TOKEN:-§}",
        "#SBATCH --export=ALL,HF_TOKEN=§",
        'environment = "A=1 API_KEY=§"',
        'os.environ["HF_TOKEN"] = "§"',
        "login(token='§')",
        "aws_secret_access_key = §",
        "  password: §",
        "env: {HF_TOKEN: §}",
        ': "${API_KEY:=§}"',
        "the password is §",
        "machine example.org login kim password §",
    )
]
BY_LOOK = [
    (line, secret)
    for line in ("run §", "using '§' now")
    for secret in (
        "hf_" + letters(34, string.ascii_letters),
        "ghp_" + letters(36),
        "github_pat_" + letters(22) + "_" + letters(59),
        "glpat-" + letters(20),
        "sk-proj-" + letters(20) + "T3BlbkFJ" + letters(20),
        "sk-ant-api03-" + letters(93) + "AA",
        "sk-" + hexadecimal(32),
        "AKIA" + letters(16, string.ascii_uppercase + "234567"),
        "AIza" + letters(35),
        "xoxb-" + letters(12, string.digits) + "-" + letters(12, string.digits) + "-" + letters(24),
        "sk_live_" + letters(24),
        "npm_" + letters(36),
        "pypi-AgEIcHlwaS5vcmc" + letters(80),
        f"SG.{letters(22)}.{letters(43)}",
        letters(10, string.digits) + ":AA" + letters(33),
        hexadecimal(32) + "-us12",
        _jwt(),
        letters(24),
        letters(32),
        letters(13) + "/" + letters(7) + "+" + letters(18),
        letters(86) + "==",
    )
] + [
    ("curl https://hooks.slack.com/services/T0000/B0000/§", letters(24)),
    ("curl https://discord.com/api/webhooks/1234567890/§", letters(68)),
    ("-----BEGIN OPENSSH PRIVATE KEY-----\n§\nAAAA\n-----END OPENSSH PRIVATE KEY-----", letters(70)),
]
HARMLESS = [
    "BATCH_KEY=batch SORT_KEY=name run",
    f"git checkout {hexadecimal(40)}",
    f"pip install git+https://example.org/a/b@{hexadecimal(40)}",
    f"apptainer pull docker://ubuntu@sha256:{hexadecimal(64)}",
    f"apptainer pull docker://lab/tool:1.2@sha256:{hexadecimal(64)}",
    f'echo "{hexadecimal(64)}  a.tar" | sha256sum -c',
    "GPU-8f6d3a52-1c4e-4b7a-9d20-5e1f0a7c3b69",
    "cd /data/ImageNet2012/train/ILSVRC2012_img_train_t3/n02085620",
    "bwa mem GCA_000001405.15_GRCh38_no_alt_analysis_set.fna NA12878_S1_L001_R1_001.fastq.gz",
    "module load PyTorch/2.1.2-foss-2023a-CUDA-12.1.1 OpenMPI/4.1.5-GCC-12.3.0",
    "run --model TheBloke/Mixtral-8x7B-Instruct-v0.1-GPTQ Wav2Vec2ForSequenceClassification",
    "cutadapt -a AGATCGGAAGAGCACACGTCTGAACTCCAGTCA",
    "fold MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQAPILSRVGDGTQDNLSGAEKAVQVKVKALPDAQFEVVHSLAKWKRQTLG",
    "undefined symbol: _ZN3c104cuda20CUDACachingAllocator9allocatorE",
    "undefined symbol: _ZN2at4_ops5zeros4callEN3c108ArrayRefINS2_6SymIntEEENS2_8optionalINS2_10ScalarTypeEEE",
    "ls /cvmfs/x/DYJetsToLL_M-50_TuneCP5_13TeV-amcatnloFXFX-pythia8/RunIISummer20UL18NanoAODv9",
    "ls /opt/spack/gcc-12.2.0/hdf5-1.14.3-kq3v7zj5xw2mfy6hn4tbd7rcgae2olsp/lib",
    "mkdir -p out; sbatch -p gpu job.sh; cp -p a b; ssh -p 22 host; docker run -u 1000:1000 -p 80:80 x",
    "mysql -u lab -p db; mkdir -pv out",
    "mysql -P3306 -p$DB_PASSWORD",
    'export HF_TOKEN="$(cat ~/token)" API_KEY=$KEY',
    "export HF_TOKEN=${HF_TOKEN:?set it} HF_TOKEN_PATH=~/token",
    "run --token {token} --password '{password}' key=value --max-tokens 5",
    'run --api-key "$KEY" --token --verbose',
    'curl -u "$USER:$PASSWORD" -H "Authorization: Bearer $TOKEN" x',
    "curl -u {user}:{password} -H 'Authorization: token {token}' x",
    "git clone https://$TOKEN@example.org/a https://oauth2:${TOKEN}@example.org/a https://{token}@example.org/a",
    "git clone git@example.org:a/b ssh://git@example.org/a/b",
    "run --tokenizer gpt2 --pad_token '[PAD]' --eos-token eos --sort-key name --batch_key sample",
    "run --use_auth_token true --pass 2 --key-file a.txt --token-file t.txt",
    "pip install sk-learn-extra-long-package-name",
    "KeyError: 'loss'; tokens: 512; ms/token: 12.5; PASS: test_a",
    'c.token = os.environ["TOKEN"]; login(token=token); password = getpass(); api_key = args.key',
    "ssh -F ~/.ssh/config host",
    "SyntaxError: invalid token",
    "Permission denied (publickey,password). The token is invalid.",
    "SIG=USR1 AUTH_ORIGIN=lab TOKEN_BUDGET=4096",
    "grep ACCAGTTCGGATCCATGCAA reads.fq",
    "sort --key=2 -u a:b; export PWD=/home/x OLDPWD=/tmp",
    "A password is needed; the token is in your settings",
]
