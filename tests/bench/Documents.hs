-- | A heap that other people's code shaped: a Markdown file, parsed by pandoc many times over.
--
-- > Documents FILE COPIES
module Main (main) where

import Control.DeepSeq (force)
import Control.Exception (evaluate)
import Control.Monad (forM)
import qualified Data.ByteString as Bytes
import qualified Data.Text as Text
import Data.Text.Encoding (decodeUtf8)
import Ready (holdAndReport)
import System.Environment (getArgs)
import Text.Pandoc (ReaderOptions (..), def, githubMarkdownExtensions, readCommonMark, runIOorExplode)

main :: IO ()
main = do
  [path, copies] <- getArgs
  source <- decodeUtf8 <$> Bytes.readFile path
  documents <- forM [1 .. read copies :: Int] $ \copy -> do
    let text = Text.pack (show copy) <> source
    runIOorExplode (readCommonMark options text) >>= evaluate . force
  holdAndReport documents
  where
    options = def {readerExtensions = githubMarkdownExtensions}
